// Written by `sleeptime connect opencode`, and removed by `sleeptime disconnect opencode`.
// OpenCode has no command hooks. This plugin runs those in ../sleeptime.json, in versions 1 and 2.
import { exec } from "node:child_process"
import { readFileSync } from "node:fs"

function settings() {
  try {
    return JSON.parse(readFileSync(new URL("../sleeptime.json", import.meta.url), "utf8"))
  } catch {
    return {}
  }
}

// The context that a hook adds, or its reason to deny.
// Whatever goes wrong, it is empty and the agent goes on.
function ask(name, event, field = "additionalContext") {
  return new Promise((resolve) => {
    const { command, timeout } = settings().hooks[name][0].hooks[0]
    const hook = exec(command, { timeout: timeout * 1000 }, (_, output) => resolve(output))
    hook.stdin.on("error", () => {}).end(JSON.stringify({ hook_event_name: name, ...event }))
  })
    .then((output) => JSON.parse(output).hookSpecificOutput[field])
    .catch(() => "")
}

// The hook remembers what a session was told, so its start can be asked for with every prompt.
async function onPrompt(session, prompt) {
  const start = await ask("SessionStart", session)
  const relevant = await ask("UserPromptSubmit", { ...session, prompt, author_unknown: true })
  return [start, relevant].filter(Boolean).join("\n")
}
async function beforeCall(session, tool, input) {
  if (tool !== "bash" && tool !== "shell") return
  const call = { ...session, tool_name: "Bash", tool_input: input }
  const reason = await ask("PreToolUse", call, "permissionDecisionReason")
  if (reason) throw new Error(reason)
}
const onFailure = (session, error) => ask("PostToolUseFailure", { ...session, error })
const onCompaction = (session) => ask("PreCompact", session)

function servers() {
  return Object.entries(settings().mcpServers ?? {}).map(([name, { command, args, env }]) => [
    name,
    { type: "local", command: [command, ...args], environment: env ?? {} },
  ])
}

async function version1({ directory }) {
  const session = (call) => ({ session_id: call.sessionID, cwd: directory })
  return {
    async config(config) {
      config.mcp = { ...Object.fromEntries(servers()), ...config.mcp }
    },
    async "chat.message"(call, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      const text = await onPrompt(session(call), typed.map((part) => part.text).join("\n"))
      const id = `${parts.at(-1)?.id ?? `prt_${message.id}`}s`
      const owner = { sessionID: call.sessionID, messageID: message.id }
      if (text) parts.push({ id, ...owner, type: "text", text, synthetic: true })
    },
    "tool.execute.before": (call, { args }) => beforeCall(session(call), call.tool, args),
    async "tool.execute.after"(call, result) {
      const text = result?.metadata?.exit && (await onFailure(session(call), result.output))
      if (text) result.output += `\n${text}`
    },
    "experimental.session.compacting": (call) => onCompaction(session(call)),
  }
}

async function version2(context) {
  if (!context.session?.hook) return // OpenCode 1 calls this too
  const session = (call) => ({ session_id: call.sessionID, cwd: context.location.directory })
  await context.session.hook("prompt", async (call) => {
    const text = await onPrompt(session(call), call.prompt.text)
    if (text) call.prompt.text += `\n\n${text}`
  })
  await context.session.hook("compaction", (call) => onCompaction(session(call)))
  await context.tool.hook("execute.before", (call) =>
    beforeCall(session(call), call.tool, call.input),
  )
  await context.tool.hook("execute.after", async (call) => {
    if (!call.result?.metadata?.exit) return
    const { content } = call.result
    const blocks = typeof content === "string" ? [{ type: "text", text: content }] : content
    const text = await onFailure(session(call), blocks[0]?.text ?? "")
    if (text) call.result = { ...call.result, content: [...blocks, { type: "text", text }] }
  })
  await context.mcp.transform((editor) => {
    for (const [name, server] of servers()) if (!editor.get(name)) editor.set(name, server)
  })
}

export default { id: "sleeptime", server: version1, setup: version2 }
