"""What a campaign keeps of the map that its area sample was drawn from."""

from pydantic import BaseModel


class AreaSample(BaseModel, frozen=True):
    number: int = 0
    version: int = 0
    areas: list[float] = []  # Of each stratum.
    in_hectares: bool = True  # Or else in pixels.
