"""What all report models have in common."""

from typing import TYPE_CHECKING, Annotated, TypeAlias, TypeVar

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)


def _take_any_word(value: object, validate: ValidatorFunctionWrapHandler) -> object:
    try:
        return validate(value)
    except ValidationError:
        if isinstance(value, str):
            return value
        raise


_Words = TypeVar("_Words")
#: A later release may add a kind, a cause or a reason, and its reports must open.
Open: TypeAlias = Annotated[_Words, WrapValidator(_take_any_word)]


_MAY_HOLD_TEXT = (str, list, dict)


def _encodable(value: object) -> object:
    """File names and arguments may hold bytes that JSON cannot."""
    if isinstance(value, str):
        if not value.isascii():
            return value.encode(errors="surrogateescape").decode(errors="replace")
    elif isinstance(value, list):
        if value and isinstance(value[0], str):
            return [_encodable(item) for item in value]
    elif isinstance(value, dict):
        return {_encodable(key): _encodable(item) for key, item in value.items()}
    return value


class Model(BaseModel):
    model_config = ConfigDict(defer_build=True, validate_assignment=True)

    # One validator a model: one for each field is slow both to build and to run.
    @model_validator(mode="before")
    @classmethod
    def _take_any_text(cls, fields: object) -> object:
        if not isinstance(fields, dict):
            return fields
        return {
            name: _encodable(value) if isinstance(value, _MAY_HOLD_TEXT) else value
            for name, value in fields.items()
        }

    if not TYPE_CHECKING:  # or a misspelt field would pass the type check

        def __setattr__(self, name, value):
            super().__setattr__(name, _encodable(value))
