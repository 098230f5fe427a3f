FROM python:3.11-slim AS build

# PyTorch's build for processors. The one on PyPI has CUDA, and is several gigabytes larger.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
ENV PATH=/venv/bin:$PATH PIP_CONSTRAINT=/source/constraints.txt PIP_NO_CACHE_DIR=1
COPY constraints.txt /source/
RUN python -m venv /venv && pip install --upgrade pip && pip install --index-url "$TORCH_INDEX" torch torchvision
COPY . /source
RUN pip install '/source[servers,assist]'

FROM python:3.11-slim

# rasterio's wheel needs libexpat, which the slim image leaves out.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
COPY --from=build /venv /venv
ENV PATH=/venv/bin:$PATH

RUN useradd --create-home --uid 1000 terraloop && install -d -o terraloop /campaign
USER 1000
WORKDIR /campaign
ENTRYPOINT ["terraloop"]
