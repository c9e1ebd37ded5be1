"""What real servers refuse, as their documentation and their users' reports have it."""

import math
import re


class Refused(Exception):
    def __init__(self, message, param=None, status=400):
        self.error = {"message": message, "param": param, "type": "invalid_request_error"}
        self.status = status


def _calls(body):
    return [call for each in body["messages"] for call in each.get("tool_calls", [])]


def _refuse_pictures(body, status=400):
    if any("image_url" in str(m["content"]) for m in body["messages"] if m["role"] == "user"):
        raise Refused("This model does not take image input.", status=status)


class Profile:
    """What OpenAI asks of a request to any of its models."""

    context_tokens = math.inf
    has_responses_api = True
    has_running_totals = False

    def check(self, body, on_responses):
        if on_responses and not self.has_responses_api:
            raise Refused("Not found.", status=404)
        if body.get("tools") == []:
            raise Refused("Invalid 'tools': empty array.", "tools")
        for each in [*body.get("tools", []), *_calls(body)]:
            if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", each["function"]["name"]):
                raise Refused("Invalid function name: it does not match the pattern.", "tools")
        results = [each["tool_call_id"] for each in body["messages"] if each["role"] == "tool"]
        if sorted(results) != sorted(call["id"] for call in _calls(body)):
            raise Refused("Each tool call must be followed by one result.", "messages")
        self.check_more(body, on_responses)

    def check_more(self, body, on_responses):
        pass

    def annotate(self, message, request):
        """Add what this server sends besides."""


class TopOpenAI(Profile):
    def check_more(self, body, on_responses):
        if body.get("reasoning_effort") == "none":
            raise Refused("Unsupported value: 'none'.", "reasoning_effort")
        if body.get("tools") and not on_responses:
            message = "Function tools are not supported here. Please use /v1/responses instead."
            raise Refused(message, "reasoning_effort")


class Gemini(Profile):
    has_responses_api = False
    has_running_totals = True
    SIGNATURE = "c2lnbmVk"

    def annotate(self, message, request):
        for call in message.get("tool_calls", [])[:1]:
            call["extra_content"] = {"google": {"thought_signature": self.SIGNATURE}}

    def check_more(self, body, on_responses):
        for first, *_ in filter(None, (each.get("tool_calls") for each in body["messages"])):
            signature = first.get("extra_content", {}).get("google", {}).get("thought_signature")
            if signature not in (self.SIGNATURE, "skip_thought_signature_validator"):
                raise Refused("Function call is missing a thought_signature.")


class Claude(Profile):
    """It takes a schema as a suggestion."""

    has_responses_api = False

    def annotate(self, message, request):
        if request.schema:
            message["content"] = f"Here it is:\n```json\n{message['content']}\n```"


class WithoutTools(Profile):
    def check_more(self, body, on_responses):
        if body.get("tools"):
            raise Refused("library/gemma:latest does not support tools")


class Mistral(Profile):
    has_responses_api = False

    def check_more(self, body, on_responses):
        if "stream_options" in body:
            raise Refused("Extra inputs are not permitted: stream_options", status=422)
        for call in _calls(body):
            if not re.fullmatch(r"[A-Za-z0-9]{9}", call["id"]):
                raise Refused("Tool call id must be a-z, A-Z, 0-9, with a length of 9.")
        if "tool user" in " ".join(each["role"] for each in body["messages"]):
            raise Refused("Unexpected role 'user' after role 'tool'.")


class Ollama(Profile):
    """It refuses little, but cuts a prompt to its context, and shows the model no schema."""

    context_tokens = 4096
    has_responses_api = False

    def check_more(self, body, on_responses):
        _refuse_pictures(body, status=500)


class DeepSeek(Profile):
    has_responses_api = False

    def annotate(self, message, request):
        message["reasoning_content"] = "Let me think."

    def check_more(self, body, on_responses):
        _refuse_pictures(body)
        wanted = body.get("response_format", {}).get("type")
        if wanted == "json_schema":
            raise Refused("This response_format type is unavailable now.")
        if wanted and "json" not in str(body["messages"]).lower():
            raise Refused("The prompt must contain the word 'json'.")
        if any("tool_calls" in m and "reasoning_content" not in m for m in body["messages"]):
            raise Refused("Missing reasoning_content in the assistant message.")
