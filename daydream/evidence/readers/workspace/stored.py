"""What the schemas of a workspace's files share. Unknown keys are kept as they are."""

from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, model_validator

from daydream.evidence.readers.workspace import defects


def _inside(path: str) -> str:
    if not defects.is_relative(path):
        raise ValueError(f"the path {path!r} leaves the workspace")
    return path


InnerPath = Annotated[str, AfterValidator(_inside)]
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
CaseId = Annotated[
    str, Field(pattern=r"^(pr-\d{6,}|named|traced|replanted|history|manual-[0-9a-f]{7})-[0-9a-f]{12}$")
]


class Stored(BaseModel):
    model_config = ConfigDict(extra="allow")


class Versioned(Stored):
    """A whole file. One from a later release is refused before its content is judged."""

    VERSION: ClassVar[int] = 1
    schema_version: PositiveInt

    @model_validator(mode="before")
    @classmethod
    def _not_newer(cls, data: Any) -> Any:
        version = data.get("schema_version") if isinstance(data, dict) else None
        if isinstance(version, int) and version > cls.VERSION:
            raise ValueError(f"it has schema version {version}, from a later release; upgrade Daydream")
        return data
