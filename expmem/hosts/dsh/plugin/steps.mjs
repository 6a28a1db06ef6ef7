// Before each model step: tell Python what has happened since the last one, and add what it answers.
import { randomUUID } from 'node:crypto'

import { within } from './bridge.mjs'

const STEP_TIMEOUT_MS = 10_000
const ERROR_TAIL_CHARS = 8_000

export const textOf = (blocks) => blocks.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n')

export const blocksIn = (text) =>
  [...text.matchAll(/<expmem kind="(\w+)">(.*?)<\/expmem>/gs)].map(([, kind, body]) => ({ kind, body }))

/** Who is calling, and from where. The log is flushed first, so that Python can read what was just said. */
export async function callerOf(ctx, session) {
  if (!session) return {}
  const { header } = session
  await ctx.get('sessions')?.flush(session)
  return {
    session: header.id,
    cwd: ctx.get('workingDirectory')?.get(session) ?? header.cwd,
    subagent: header.origin === 'subagent',
    log: ctx.get('sessionPersistence')?.locate?.(header)?.path,
  }
}

/** The line of shell that a tool call runs, and the file that it changes. */
export function actOf({ name, arguments: args }) {
  const texts = (...values) => values.filter((value) => typeof value === 'string' && value)
  const edits = ['write', 'edit'].includes(name) || (name === 'str_replace_editor' && args?.command !== 'view')
  return {
    commands: ['bash', 'pwsh'].includes(name) ? texts(args?.command) : [],
    files: edits ? texts(args?.file_path, args?.path) : [],
  }
}

export function watchSteps(ctx, bridge, warn) {
  const nothing = () => ({ errors: [], outputs: {}, files: [], commands: [] })
  const untold = new WeakMap()
  const newsOf = (session) => {
    if (!untold.has(session)) untold.set(session, { first: true, compacted: endsCompacted(session), ...nothing() })
    return untold.get(session)
  }

  ctx.on('tools/result', (exec, result) => {
    if (!exec.agent || exec.name.startsWith('expmem_')) return
    const news = newsOf(exec.agent.session)
    const { commands, files } = actOf(exec)
    news.commands.push(...commands)
    news.files.push(...files)
    // A command that exits non-zero is no error to DSH.
    if (result.isError || result.value?.exitCode) news.errors.push(textOf(result.content).slice(-ERROR_TAIL_CHARS))
    else if (typeof exec.arguments?.file_path === 'string') news.files.push(exec.arguments.file_path)
    else if (commands.length) news.outputs[commands[0]] = textOf(result.content).slice(-ERROR_TAIL_CHARS)
  })

  const captures = new Set()
  ctx.on('session/event', (session, event) => {
    if (isCompaction(event)) newsOf(session).compacted = true
    if (event.type !== 'turn/end') return
    // Not from inside the append that raised this event.
    const capture = Promise.resolve()
      .then(() => callerOf(ctx, session))
      .then((caller) => void bridge.request('capture', { caller }).catch(warn), warn)
      .finally(() => captures.delete(capture))
    captures.add(capture)
  })

  // Python counts what it answers as shown, so an answer that comes too late for its step goes into the next one.
  const answers = new WeakMap()
  let overdue = 0

  async function ask({ agent, messages, signal }) {
    const { session } = agent
    const prompts = messages.filter((message) => message.source?.kind === 'user')
    const step = {
      caller: await callerOf(ctx, session),
      prompt: prompts.map((message) => textOf(message.content)).join('\n'),
      // Until the next reply, DSH takes a guess at what it compacted off the old count, and that can leave most of it.
      ...(newsOf(session).compacted ? {} : await pressureOf(ctx, agent, signal).catch(warn)),
      ...newsOf(session),
    }
    untold.set(session, nothing())
    const keep = (text) => text && answers.set(session, [...(answers.get(session) ?? []), text])
    const answered = bridge.request('step', step).then(keep, warn)
    await within(STEP_TIMEOUT_MS, signal, answered).catch((error) => {
      if (signal?.aborted) return
      // Until it comes, no step waits for Python again.
      overdue++
      answered.then(() => overdue--)
      throw error
    })
  }

  // Outermost, since compaction happens inside `next()`. An exception here would fail the user's turn.
  const beforeStep = async (step, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    // With nothing to send, DSH ends the turn at its first step; a message of ours would force a model call.
    if (step.step === 1 && decision.messages.length === 0) return decision
    if (!overdue) await ask(step).catch(warn)
    const { session } = step.agent
    const texts = answers.get(session)
    if (!texts || step.signal?.aborted) return decision
    answers.delete(session)
    return { ...decision, messages: [...decision.messages, notice(session, texts.join('\n'))] }
  }
  ctx.on('agent/pre-step', beforeStep, { prepend: true })

  /** Resolves when every finished turn has been handed to Python. */
  return () => Promise.all(captures)
}

const isCompaction = (event) => event?.type === 'compaction/end' && !event.data.error

/** Whether a resumed session was compacted after its last step, as by `/compact` just before quitting. */
function endsCompacted(session) {
  const events = session.snapshotEvents?.() ?? session.events
  return isCompaction(events.findLast((event) => event.type === 'step/start' || isCompaction(event)))
}

/** Tokens in use, and the count at which DSH compacts: with stock settings only 68% of the window. */
async function pressureOf(ctx, agent, signal) {
  const route = agent.session.requestHeader()?.config
  if (!route) return {}
  const model = await ctx.get('llm').resolveModelInfo(route.provider, route.model, signal)
  const window = model.context?.contextWindow
  if (!window) return {}
  // The web profile keeps the compaction service inside the agent's preset.
  const config = (ctx.get('agentPresets')?.serviceFor?.(agent, 'compaction') ?? ctx.get('compaction'))?.config
  const override = config?.modelPolicies?.find((one) => one.provider === route.provider && one.model === route.model)
  const ratio = override?.thresholdRatio ?? config?.thresholdRatio ?? 0.8
  // Before DSH 0.2 there is no headroom, and no room is kept for the output.
  const headroom = override?.headroomTokens ?? config?.headroomTokens
  const room = headroom === undefined ? window : window - (route.maxTokens ?? model.defaultMaxTokens ?? 0) - headroom
  return {
    usedTokens: ctx.get('tokenMeter').measure(agent.session).totalTokens,
    limitTokens: room > 0 ? Math.floor(Math.min(window * ratio, room)) : window,
  }
}

function notice(session, text) {
  // Log format 4 rejects the older form of source, and that would fail the turn.
  const source = session.header.version >= 4 ? { kind: 'plugin:expmem' } : { kind: 'plugin', plugin: 'expmem' }
  const summary = [...new Set(blocksIn(text).map(({ kind }) => kind))].join(', ')
  return {
    id: randomUUID(),
    role: 'user',
    content: [{ type: 'text', text }],
    source: { ...source, form: 'notice', summary },
  }
}
