"""Report which server was asked, and how many tokens that used."""

from ..models.server import Server
from .findings import Findings, Trouble


def server_findings(server: Server) -> Findings:
    usage = server.usage
    line = f"{server.name} at {server.address} answered {usage['requests']:,} requests"
    line += f", {usage['reused']:,} of them before this run was stopped" * bool(usage["reused"])
    if usage["prompt_tokens"] or usage["completion_tokens"]:
        summary = [f"{line}. It read {usage['prompt_tokens']:,} tokens, and wrote {usage['completion_tokens']:,}."]
    else:
        summary = [f"{line}. It does not count its tokens."]
    if server.samples:
        summary.append(Trouble("The server refused a temperature of 0, so another run may get other replies."))
    if not server.is_name_confirmed:
        summary.append(Trouble("The server lists no models and answers to any name, so it may have run another model."))
    described = {"address": server.address, "name_confirmed": server.is_name_confirmed, "greedy": not server.samples}
    return Findings(summary, {"server": described, "usage": usage})
