"""Label Studio's ML backend protocol. It waits 1 s for health, 3 s for setup and else 100 s."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

from flask import Blueprint, Response, abort, request
from pydantic import BaseModel, Field, ValidationError, model_validator
from pydantic_core import to_json

from label_configs.results import Result
from ml_backend.links import Credentials

Body = TypeVar("Body", bound=BaseModel)

LARGEST_ID = 2**63 - 1
LARGEST_REQUEST = 2**28  # Bytes. Retrieve Predictions sends every task, with its annotations.


class Caller(BaseModel, frozen=True):
    """A project. `created` tells it from that of another Label Studio, where it is sent."""

    id: int = Field(gt=0, le=LARGEST_ID)
    created: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: object) -> object:
        if isinstance(given, str | int):
            return dict(zip(("id", "created"), str(given).split("."), strict=False))
        return given


class Stored(BaseModel, frozen=True):
    model_version: str | None = None


class Task(BaseModel, frozen=True):
    id: int = Field(default=0, ge=0, le=LARGEST_ID)
    data: dict[str, Any] = {}
    predictions: list[Stored] = []


class Prediction(BaseModel, frozen=True):
    result: Any
    score: float = 1.0
    model_version: str = ""


class Backend(Protocol):
    def setup(self, caller: Caller) -> str:
        """The model version."""

    def predict(
        self, caller: Caller, tasks: Sequence[Task], config: str | None
    ) -> list[Prediction | None]:
        """One for each task, or None for those that get theirs later or not at all."""

    def outline(self, caller: Caller, task: Task, prompts: object) -> Result:
        """The answer to a smart tool."""

    def notify(self, caller: Caller, train: bool) -> None:
        """Something has changed, or someone pressed Start Training."""


class _Call(BaseModel):
    project: Caller
    action: str = ""


class _Context(BaseModel):
    result: Any = None


class _Parameters(BaseModel):
    context: _Context | None = None


class Predict(_Call):
    tasks: list[Task]
    label_config: str | None = None
    params: _Parameters | None = None

    def answered_by(self, backend: Backend) -> list[Any]:
        """In the order of the tasks. Label Studio stores nothing for an empty list."""
        context = self.params and self.params.context
        if context and context.result is not None and self.tasks:
            return [{"result": backend.outline(self.project, self.tasks[0], context.result)}]
        found = backend.predict(self.project, self.tasks, self.label_config)
        return [vars(prediction) if prediction else [] for prediction in found]


def create_blueprint(name: str, credentials: Credentials, backend: Backend) -> Blueprint:
    routes = Blueprint(name, __name__)

    @routes.before_request
    def authenticate() -> None:
        given = request.headers.get("Authorization", "")
        if (request.endpoint != f"{name}.health" or given) and not credentials.match(given):
            abort(401)

    @routes.get("/health")
    def health() -> dict[str, str]:
        """Open, but a wrong password is refused: that is where Label Studio explains it."""
        return {"status": "UP"}

    @routes.post("/setup")
    def setup() -> dict[str, str]:
        return {"model_version": backend.setup(_body(_Call).project)}

    @routes.post("/predict")
    def predict() -> Response:
        results = _body(Predict).answered_by(backend)
        return Response(to_json({"results": results}), mimetype="application/json")

    @routes.post("/webhook")
    def webhook() -> dict[str, str]:
        call = _body(_Call)
        backend.notify(call.project, train=call.action == "START_TRAINING")
        return {"status": "woken"}

    @routes.post("/train")
    def train() -> dict[str, str]:
        backend.notify(_body(_Call).project, train=True)
        return {"status": "woken"}

    return routes


def _body(model: type[Body]) -> Body:
    try:
        return model.model_validate_json(request.get_data())
    except ValidationError as error:
        first = error.errors()[0]
        abort(400, f"{'.'.join(map(str, first['loc'])) or 'The body'}: {first['msg']}")
