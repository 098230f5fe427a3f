"""What a campaign keeps of the map that its area sample was drawn from."""

from pydantic import BaseModel


class AreaSample(BaseModel, frozen=True):
    number: int = 0
    question: str = ""
    version: int = 0  # Of the model that made the map, or 0 for a map from elsewhere.
    areas: list[float] = []  # Of each stratum.
    mapped: list[int] = []  # The map's class in each.
    in_hectares: bool = True  # Or else in pixels.
