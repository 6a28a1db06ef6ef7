// expmem's plugin for OpenCode. The file that `expmem setup opencode` writes loads it by this path.
import { runHook } from './hook.mjs'
import { addText, newsIn } from './messages.mjs'

const SERVER = 'expmem'
const GUARDED_TOOLS = new Set(['bash', 'edit', 'write', 'apply_patch'])

export function connect({ client, directory }, settings) {
  const sessions = new Map()
  const unawaited = new Set()
  const limits = new Map()
  let compaction
  let hasComplained = false

  function toast(message, variant) {
    client.tui.showToast({ body: { message, variant } }).catch(() => {})
  }

  function complain(error) {
    if (!hasComplained) toast(`expmem is not working: ${error?.message ?? error}. Run \`expmem doctor\`.`, 'warning')
    hasComplained = true
  }

  /** Memory never breaks a turn. */
  function safely(handler) {
    return (...given) => (async () => handler(...given))().catch(complain)
  }

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const { data } = await client.session.get({ path: { id } })
      // `held` waits for the next request to the model, and `stopped` are the calls that a guard has refused.
      const session = { id, subagent: !!data?.parentID, permission: data?.permission, held: [], stopped: new Set() }
      if (!sessions.has(id)) sessions.set(id, session)
    }
    return sessions.get(id)
  }

  async function send(event, session, fields) {
    const common = { hook_event_name: event, session_id: session.id, subagent: session.subagent, cwd: directory }
    const answer = await runHook(settings.hook, { ...common, ...fields })
    if (answer.notice) toast(answer.notice, 'info')
    if (answer.context) session.held.push(answer.context)
    return answer
  }

  async function limitOf({ providerID, modelID }) {
    const name = `${providerID}/${modelID}`
    if (!limits.has(name)) {
      const { data } = await client.config.providers()
      limits.set(name, data?.providers.find(({ id }) => id === providerID)?.models[modelID]?.limit)
    }
    return limits.get(name)
  }

  /** Runs before each request to the model: only then are the count of tokens and a tool's exception known. */
  async function step(_, { messages }) {
    if (!messages.length) return
    const session = await sessionOf(messages[0].info.sessionID)
    if (session.isSummarising) return
    if (!session.hasStarted && !session.subagent) await send('SessionStart', session)
    session.hasStarted = true
    const { parts, calls, tokens, model, compacted } = newsIn(messages, session.stopped)
    const limit = tokens && (await limitOf(model))
    const fields = { parts, calls, tokens, limit, compaction, compacted, permission: session.permission }
    await send(parts.length ? 'UserPromptSubmit' : 'Step', session, fields)
    session.stopped.clear()
    if (session.held.length) await addText(client, messages.at(-1), session.held.splice(0).join('\n'))
  }

  async function objectionTo({ tool, sessionID, callID }, { args }) {
    if (!GUARDED_TOOLS.has(tool) && !tool.startsWith(`${SERVER}_`)) return
    const session = await sessionOf(sessionID)
    const { objection } = await send('PreToolUse', session, { tool_name: tool, tool_input: args })
    if (objection) session.stopped.add(callID)
    return objection
  }

  return {
    config: safely((config) => {
      compaction = config.compaction
      config.mcp = { [SERVER]: { type: 'local', command: settings.server }, ...config.mcp }
      config.permission = withApprovals(config.permission ?? {}, settings.approved)
    }),
    'experimental.chat.messages.transform': safely(step),
    // The messages that are to be summarised pass through `step` too, between these two.
    'experimental.session.compacting': safely(async ({ sessionID }) => {
      ;(await sessionOf(sessionID)).isSummarising = true
    }),
    'chat.params': safely(({ sessionID, agent }) => {
      if (agent !== 'title' && sessions.has(sessionID)) sessions.get(sessionID).isSummarising = false
    }),
    'tool.execute.before': async (...given) => {
      const objection = await safely(objectionTo)(...given)
      if (objection) throw new Error(objection)
    },
    // A command's template is saved as if the user had written it.
    'command.execute.before': safely((command, { parts }) => {
      const texts = parts.filter((part) => part.type === 'text' && !part.synthetic)
      texts.forEach((part, n) => (part.metadata = { ...part.metadata, expmemTyped: n ? '' : command.arguments }))
    }),
    'shell.env': safely(({ sessionID }, { env }) => {
      if (sessionID) env.OPENCODE_SESSION_ID = sessionID
    }),
    event: safely(({ event }) => {
      const session = event.type === 'session.idle' && sessions.get(event.properties.sessionID)
      if (!session) return
      const stop = safely(send)('Stop', session).finally(() => unawaited.delete(stop))
      unawaited.add(stop)
    }),
    dispose: safely(async () => {
      await Promise.all(unawaited)
      const open = [...sessions.values()].filter((session) => session.hasStarted && !session.subagent)
      await Promise.all(open.map((session) => send('SessionEnd', session)))
    }),
  }
}

/** The last rule that matches counts. A user who has denied everything, or ruled on our tools, has the last word. */
function withApprovals(rules, approved) {
  const { '*': others, ...named } = typeof rules === 'string' ? { '*': rules } : rules
  if (others === 'deny') return rules
  const ours = [[`${SERVER}_*`, 'ask'], ...approved.map((tool) => [`${SERVER}_${tool}`, 'allow'])]
  const theirs = Object.entries(named).filter(([name]) => name.startsWith(SERVER))
  const merged = typeof rules === 'string' ? { '*': rules } : { ...rules }
  for (const [name, action] of [...ours, ...theirs]) {
    delete merged[name]
    merged[name] = action
  }
  return merged
}
