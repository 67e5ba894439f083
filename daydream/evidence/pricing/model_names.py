"""The names under which a model may be listed, given how an agent, gateway or cloud spells it."""

import re

# These pass a request on to the model that they name. A user's own host, such as `ollama/`, is not among
# them: whatever its model is called, it does not cost what the maker charges.
_ROUTE = re.compile(
    r"(?:codex|openai-codex|openai-responses|chatgpt|claude-code|opencode|litellm|litellm_proxy|openrouter"
    r"|vercel|vercel[-_]ai[-_]gateway|portkey|github[-_]copilot|azure|azure[-_]ai|azure-openai(?:-responses)?"
    r"|(?:amazon-)?bedrock|aws|converse|invoke|responses|(?:google-)?vertex(?:[-_]ai)?|google-gla|models"
    r"|openai|anthropic|google|gemini|(?:us|eu|ap|ca|sa)-[a-z]+-\d)[/:]"
    r"|arn:aws:bedrock:[^/]*/|(?:projects/[^/]+/locations/[^/]+/)?publishers/[^/]+/models/"
)
_SETTING = re.compile(r"(?:\?.*|\[1m\]|:(?:off|minimal|low|medium|high|xhigh|thinking|nitro|floor))$")
_BEDROCK = re.compile(
    r"(?:(?:global|regional|us|us-gov|eu|au|jp|apac)\.)?([a-z]+\.[a-z].*?)(?:-\d{8})?(?:-v\d+(?::\d+)?)?"
)


def spellings(model: str) -> list[str]:
    """The name as given, and then with one more of its settings or routes taken off each time."""
    names = [model, model.strip().lower()]
    names.append(_SETTING.sub("", names[-1]))
    while route := _ROUTE.match(names[-1]):
        names.append(names[-1][route.end() :])
    return list(dict.fromkeys(names))


def bedrock_model(name: str) -> str | None:
    """A Bedrock id without its region, date and revision: ``anthropic.claude-sonnet-4-5``."""
    match = _BEDROCK.fullmatch(name)
    return match[1] if match else None
