"""What all report models have in common."""

from pydantic import BaseModel, ConfigDict, field_validator


def _encodable(value: object) -> object:
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="surrogateescape").decode(errors="replace")
    if isinstance(value, list):
        return [_encodable(item) for item in value]
    if isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return value


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True, validate_assignment=True)

    @field_validator("*", mode="before")
    @classmethod
    def _mend_undecodable_text(cls, value: object) -> object:
        """File names and arguments may hold bytes that JSON cannot."""
        return _encodable(value)
