"""OpenAI's Responses API, translated to and from the Chat Completions that the server scripts."""

import json


def as_chat_request(body):
    messages = []
    for item in body["input"]:
        match item.get("type", "message"):
            case "message":
                messages.append({"role": item["role"], "content": _content(item["content"])})
            case "function_call":
                if messages[-1]["role"] != "assistant":
                    messages.append({"role": "assistant", "content": None})
                function = {"name": item["name"], "arguments": item["arguments"]}
                call = {"id": item["call_id"], "type": "function", "function": function}
                messages[-1].setdefault("tool_calls", []).append(call)
            case "function_call_output":
                result = {"tool_call_id": item["call_id"], "content": item["output"]}
                messages.append({"role": "tool", **result})
    chat = {**body, "messages": messages}
    if "tools" in body:
        chat["tools"] = [{"type": "function", "function": tool} for tool in body["tools"]]
    if wanted := body.get("text", {}).get("format"):
        chat["response_format"] = {"type": "json_schema", "json_schema": wanted}
    if "reasoning" in body:
        chat["reasoning_effort"] = body["reasoning"].get("effort")
    return chat


def _content(content):
    if isinstance(content, str):
        return content
    assert {part["type"] for part in content} <= {"input_text", "output_text", "input_image"}
    return content if any("image_url" in part for part in content) else content[0]["text"]


def as_response(model, message, finish, usage):
    output = [{"type": "reasoning", "id": "rs_0", "summary": []}]
    if text := message["content"]:
        part = {"type": "output_text", "text": text, "annotations": []}
        output.append({"type": "message", "id": "msg_0", "role": "assistant", "content": [part]})
    output += [
        {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"]}
        | call["function"]
        for call in message.get("tool_calls", [])
    ]
    too_long = finish == "length"
    return {
        "id": "resp_scripted",
        "object": "response",
        "created_at": 0,
        "model": model,
        "status": "incomplete" if too_long else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if too_long else None,
        "output": output,
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "output_tokens": usage["completion_tokens"],
            "total_tokens": usage["total_tokens"],
        },
    }


def as_events(response, step, ends):
    events = [("created", {"response": {**response, "status": "in_progress", "output": []}})]
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {key: type(item[key])() for key in ("content", "arguments") if key in item}
        events.append(("output_item.added", {**at, "item": item | empty}))
        if "arguments" in item:
            events.append(("function_call_arguments.delta", {**at, "delta": item["arguments"]}))
        for part in item.get("content", []):
            pieces = (part["text"][i : i + step] for i in range(0, len(part["text"]), step))
            events += [
                ("output_text.delta", {**at, "content_index": 0, "delta": p}) for p in pieces
            ]
        events.append(("output_item.done", {**at, "item": item}))
    if ends:
        events.append((response["status"], {"response": response}))
    return [
        f"data: {json.dumps({'type': f'response.{kind}', **fields})}\n\n".encode()
        for kind, fields in events
    ]
