"""The base of everything that people write: contracts, their blocks and the config."""

from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator
from pydantic_core import PydanticCustomError

from donegate.core.text import suggest


def problem(message: str, *path: str | int) -> PydanticCustomError:
    """A validation error that points below the value being checked, so it gets that key's line."""
    return PydanticCustomError("donegate", "{message}", {"message": message, "path": list(path)})


def refuse_unknown_keys(given: Iterable[Any], valid: Iterable[str]) -> None:
    names = set(valid)
    for key in given:
        if key not in names:
            raise problem(f"unknown key `{key}`. {suggest(str(key), names)}", str(key))


class Strict(BaseModel):
    """Refuses unknown keys and keys left empty: either would silently assert nothing."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, populate_by_name=True, coerce_numbers_to_str=True
    )

    @classmethod
    def valid_keys(cls) -> set[str]:
        return {field.alias or name for name, field in cls.model_fields.items()}

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            if cls.model_config.get("extra") != "allow":
                refuse_unknown_keys(set(data) - set(cls.model_fields), cls.valid_keys())
            for key, value in data.items():
                if value is None:
                    raise problem(f"`{key}` has no value. Give it one, or remove the key.", key)
        return data


def as_list(value: Any) -> Any:
    """People write one value where a list is meant."""
    return list(value) if isinstance(value, list | tuple | set) else [value]


Names = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
