"""Marks for `Annotated` that put Kubernetes' own keywords into a field's schema."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema, core_schema


@dataclass(frozen=True)
class Rule:
    """A CEL rule, which the API server checks. The message names the remedy."""

    rule: str
    message: str
    message_expression: str | None = None
    field_path: str | None = None

    def to_json(self) -> dict[str, str]:
        optional = {"messageExpression": self.message_expression, "fieldPath": self.field_path}
        return {"rule": self.rule, "message": self.message} | {k: v for k, v in optional.items() if v}

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        schema = handler(core)
        rules = [*schema.get("x-kubernetes-validations", []), self.to_json()]
        return schema | {"x-kubernetes-validations": rules}


@dataclass(frozen=True)
class Check:
    """A rule that the model holds too, so that admission reports it in one answer with the other faults."""

    rule: Rule
    holds: Callable[[Any], bool]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._checked, handler(source))

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return self.rule.__get_pydantic_json_schema__(core, handler)

    def _checked(self, value: Any) -> Any:
        if not self.holds(value):
            raise ValueError(self.rule.message)
        return value


@dataclass(frozen=True)
class Form:
    """The form of a text. Its message leaves the value out, since people paste addresses that hold a password."""

    pattern: str
    longest: int
    remedy: str

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_after_validator_function(self._checked, handler(source))

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(core) | {"pattern": self.pattern, "maxLength": self.longest}

    def _checked(self, text: str) -> str:
        if len(text) > self.longest or not re.fullmatch(self.pattern, text):
            raise ValueError(self.remedy)
        return text


def immutable(message: str) -> Rule:
    return Rule("self == oldSelf", message)


@dataclass(frozen=True, eq=False)
class Keywords:
    """Keywords to add to a schema as they are."""

    keywords: dict[str, Any]

    @classmethod
    def list_map(cls, *keys: str) -> Self:
        return cls({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)})

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        return handler(core) | self.keywords


# A part of a built-in kind. Its schema is Kubernetes' own, which checks it when the child is created.
Passthrough = Annotated[dict[str, Any], Keywords({"x-kubernetes-preserve-unknown-fields": True})]
