"""The MCP servers: each is connected to and asked for its tools. No tool is called."""

from bot.policy.toolbox import ruled_mcp_actions
from infra.config.settings import Settings
from infra.errors import VouchError

PATIENCE_SECONDS = 35


async def servers(settings: Settings) -> str:
    ruled = ruled_mcp_actions(settings)
    if not settings.mcp_config and not ruled:
        return "None. Set VOUCH_MCP_CONFIG to add MCP servers."
    from infra.tools.mcp.servers import open_servers

    lines, is_sound = [], True
    async with open_servers(settings, ruled, PATIENCE_SECONDS) as opened:
        for server in opened:
            names = [*server.offer.specs]
            if server.is_personal:
                names = ["each person signs in, and then sees their own tools"]
            lines.append(f"{server.name}: {server.problem or ', '.join(names) or 'no tools'}.")
            lines += (
                f"{server.name}.{name} is left out: {reason}."
                for name, reason in server.offer.left_out.items()
            )
            is_sound &= not server.problem
    report = "\n".join(lines) or "VOUCH_MCP_CONFIG lists no server."
    if not is_sound:
        raise VouchError(report)
    return report
