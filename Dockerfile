FROM python:3.11-slim

# rasterio's wheel needs libexpat, which the slim image leaves out.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*

COPY . /source
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source

RUN useradd --create-home terraloop && install -d -o terraloop /campaign
USER terraloop
WORKDIR /campaign
ENTRYPOINT ["terraloop"]
