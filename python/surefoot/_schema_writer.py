"""Writes a type's JSON Schema for generating an instance, where Pydantic writes it for documenting one."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"
_CLOCK = r"([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d{1,6})?)?"
_NUMBER_KEYS = {"integer": r"^-?(0|[1-9]\d*)$", "number": r"^-?(0|[1-9]\d*)(\.\d+)?$"}
_BOUNDS = {"le": "maximum", "ge": "minimum", "lt": "exclusiveMaximum", "gt": "exclusiveMinimum"}


class SchemaWriter(GenerateJsonSchema):
    """Allows little that Pydantic would refuse or throw away, and nothing that it would have to make up."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def generate_inner(self, schema: Any) -> dict[str, Any]:
        written = super().generate_inner(schema)
        # A bound that follows a validator keeps Pydantic's own name.
        for name, keyword in _BOUNDS.items():
            if isinstance(written.get(name), int | float):
                written[keyword] = written.pop(name)
        return written

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return _closed(super().model_schema(schema))

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        return _closed(super().dataclass_schema(schema))

    def typed_dict_schema(self, schema: Any) -> dict[str, Any]:
        return _closed(super().typed_dict_schema(schema))

    def default_schema(self, schema: Any) -> dict[str, Any]:
        written = super().default_schema(schema)
        try:
            json.dumps(written.get("default"), allow_nan=False)
        except ValueError:
            del written["default"]
        return written

    def tagged_union_schema(self, schema: Any) -> dict[str, Any]:
        """The tag must be written even where each class has a default for it."""
        written = super().tagged_union_schema(schema)
        if tag := written.pop("discriminator", None):
            written["required"] = [tag["propertyName"]]
        return written

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        written = super().dict_schema(schema)
        keys = self.generate_inner(schema["keys_schema"]) if "keys_schema" in schema else {}
        if "$ref" in keys:
            keys = self.get_schema_from_definitions(keys["$ref"]) or {}
        if pattern := _NUMBER_KEYS.get(str(keys.get("type"))):
            names = {"enum": [str(key) for key in keys["enum"]]} if "enum" in keys else {"pattern": pattern}
            written["propertyNames"] = names
        if "patternProperties" in written:
            written["additionalProperties"] = False
        return written

    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        """Digits in a string, which lose nothing to a float; or a number, since only that can have bounds."""
        digits, places = schema.get("max_digits"), schema.get("decimal_places")
        whole = None if digits is None else digits - (places or 0)
        if any(schema.get(name) is not None for name in (*_BOUNDS, "multiple_of")):
            bounds = {key: float(schema[name]) for name, key in _BOUNDS.items() if schema.get(name) is not None}
            step = schema.get("multiple_of") or (None if places is None else f"1e-{places}")
            return {"type": "number"} | bounds | ({} if step is None else {"multipleOf": float(step)})
        start = "0" if whole == 0 else rf"(0|[1-9]\d{{0,{'' if whole is None else whole - 1}}})"
        fraction = "" if places == 0 else rf"(\.\d{{1,{places or digits or ''}}})?"
        return {"type": "string", "pattern": f"^-?{start}{fraction}$"}

    def datetime_schema(self, schema: Any) -> dict[str, Any]:
        return _with_zone_as_asked(schema, "date-time", f"{_DATE}T{_CLOCK}")

    def time_schema(self, schema: Any) -> dict[str, Any]:
        return _with_zone_as_asked(schema, "time", _CLOCK)

    def uuid_schema(self, schema: Any) -> dict[str, Any]:
        written = super().uuid_schema(schema)
        if version := schema.get("version"):
            written["format"] = "uuid"
            written["pattern"] = (
                f"^[0-9a-f]{{8}}-[0-9a-f]{{4}}-{version}[0-9a-f]{{3}}-[89ab][0-9a-f]{{3}}-[0-9a-f]{{12}}$"
            )
        return written


def _closed(schema: dict[str, Any]) -> dict[str, Any]:
    if "properties" in schema:
        schema.setdefault("additionalProperties", False)
    return schema


def _with_zone_as_asked(schema: Any, name: str, local: str) -> dict[str, Any]:
    """JSON Schema's formats demand a time zone, which a model would invent."""
    aware, naive = {"type": "string", "format": name}, {"type": "string", "pattern": f"^{local}$"}
    wanted = schema.get("tz_constraint")
    if wanted is None:
        return {"anyOf": [aware, naive]}
    return naive if wanted == "naive" else aware
