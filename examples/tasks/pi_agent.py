"""Pi as a task's agent: runs it, then prints its answer and a telemetry line.

    "agentCommand": "python3 {manifest_dir}/pi_agent.py --provider openrouter --model VENDOR/MODEL"

The last argument is the prompt; the others go to Pi.
"""

import json
import subprocess
import sys

*options, prompt = sys.argv[1:]
pi = subprocess.Popen(
    ["pi", "--mode", "json", "--no-session", *options, "--", prompt], stdout=subprocess.PIPE
)
replies = []
for line in pi.stdout:
    event = json.loads(line) if line.startswith(b"{") else {}
    if event.get("type") == "message_end" and event["message"]["role"] == "assistant":
        replies.append(reply := event["message"])
        print(*(part["text"] for part in reply["content"] if part["type"] == "text"), flush=True)
status = pi.wait()
if not replies:
    sys.exit(status or 1)


def total(*names):
    return sum(reply["usage"][name] for reply in replies for name in names)


telemetry = {
    "model": replies[-1]["model"],
    "inputTokens": total("input", "cacheRead", "cacheWrite"),
    "cachedTokens": total("cacheRead"),
    "outputTokens": total("output"),
    # Pi gives 0 for a model that it has no price for.
    "cost": sum(reply["usage"]["cost"]["total"] for reply in replies) or None,
    "agentTurns": len(replies),
    "toolCalls": sum(part["type"] == "toolCall" for reply in replies for part in reply["content"]),
}
print("TELEMETRY_JSON", json.dumps(telemetry))
# In JSON mode Pi's own status is 0 even when the provider failed.
sys.exit(replies[-1].get("errorMessage") or status)
