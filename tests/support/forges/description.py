"""Holds calls against a vendor's OpenAPI description.

A request must be valid, and use nothing that is not described. An answer may leave fields out,
but each one that it has must be described, with that type.
"""

import json
import os
from functools import cache
from pathlib import Path

import yaml
from jsonschema import Draft4Validator

VARIABLE = "SHIPROOM_TEST_GITHUB_OPENAPI"
INSTALL = f"npm pack @octokit/openapi, and set {VARIABLE} to its generated/api.github.com.json"


@cache
def github_description():
    file = os.environ.get(VARIABLE)
    return Description(json.loads(Path(file).read_bytes())) if file else None


@cache
def gitlab_description():
    file = os.environ.get("SHIPROOM_TEST_GITLAB_OPENAPI")
    if not file:
        return None
    return Description(from_swagger(corrected(yaml.load(Path(file).read_bytes(), yaml.CSafeLoader))))


def corrected(gitlab):
    """Where GitLab's generated description differs from the answers that its clients read."""
    models, project = gitlab["definitions"], "/api/v4/projects/{id}"
    # A field whose type the source does not state is described as a string.
    for name in ("API_Entities_MergeRequest", "API_Entities_MergeRequestBasic"):
        models[name]["properties"] |= {
            "draft": {"type": "boolean"},
            "source_project_id": {"type": "integer"},
            "target_project_id": {"type": "integer"},
        }
    models["API_Entities_CommitStatus"]["properties"]["target_url"]["nullable"] = True
    listing = gitlab["paths"][f"{project}/merge_requests"]["get"]["responses"]["200"]
    listing["schema"] = {"type": "array", "items": listing["schema"]}
    posted = gitlab["paths"][f"{project}/statuses/{{sha}}"]["post"]["responses"]
    posted["201"] = posted["200"]
    return gitlab


def from_swagger(document):
    """OpenAPI 2.0, in which GitLab describes its API, laid out as 3.0."""

    def content(schema):
        return {"content": {"application/json": {"schema": schema}}}

    def call(old):
        given = old.get("parameters", ())
        body = next((each["schema"] for each in given if each["in"] == "body"), None)
        query = [each for each in given if each["in"] == "query"]
        return {
            "parameters": [{"name": each["name"], "schema": {**each, "required": []}} for each in query],
            "responses": {str(k): content(v.get("schema", {})) for k, v in old["responses"].items()},
        } | ({"requestBody": {"required": True, **content(body)}} if body else {})

    paths = {
        route.removeprefix("/api/v4"): {method: call(old) for method, old in calls.items()}
        for route, calls in document["paths"].items()
    }
    return {**document, "paths": paths}


class Description:
    def __init__(self, document):
        self._document = document

    def mistakes(self, method, route, query, body, status, answer):
        call = self._document["paths"].get(route, {}).get(method.lower())
        if call is None or str(status) not in call["responses"]:
            return [f"{method} {route}: no such call, or it never answers {status}"]
        described = {each["name"]: each["schema"] for each in map(self._resolved, call.get("parameters", ()))}
        numbers = {name: int(value) for name, value in query.items() if value.isdecimal()}
        flags = {name: value == "true" for name, value in query.items() if value in ("true", "false")}
        found = self._errors(query | numbers | flags, {"properties": described}, whole=True)
        if body or call.get("requestBody", {}).get("required"):
            found += self._errors(body, self._content(call["requestBody"]), whole=True)
        found += self._errors(answer, self._content(call["responses"][str(status)]), whole=False)
        return [f"{method} {route}: {error}" for error in found]

    def _content(self, message):
        return self._resolved(message)["content"]["application/json"]["schema"]

    def _errors(self, value, schema, whole):
        errors = Draft4Validator(self._converted(schema, value, whole)).iter_errors(value)
        return [f"{error.json_path}: {error.message[:200]}" for error in errors]

    def _resolved(self, part):
        while "$ref" in part:
            steps, part = part["$ref"].split("/")[1:], self._document
            for step in steps:
                part = part[step]
        return part

    def _converted(self, schema, value, whole):
        """As JSON Schema, and only as deep as the value goes."""
        schema = dict(self._resolved(schema))
        if value is None and schema.get("nullable"):
            return {}
        for part in map(self._resolved, schema.pop("allOf", ())):
            schema = {
                **part,
                **schema,
                "properties": part.get("properties", {}) | schema.get("properties", {}),
            }
        if choices := schema.pop("oneOf", None) or schema.get("anyOf"):
            schema["anyOf"] = [self._converted(each, value, whole) for each in choices]
        if not whole:
            schema.pop("required", None)
        items, fields = schema.pop("items", {}), schema.pop("properties", None)
        if isinstance(value, list) and value:
            schema["items"] = [self._converted(items, each, whole) for each in value]
        if isinstance(value, dict) and fields is not None:
            schema["properties"] = {
                k: self._converted(fields[k], value[k], whole) for k in value if k in fields
            }
            schema["additionalProperties"] = False
        return schema
