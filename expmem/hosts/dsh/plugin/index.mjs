// expmem inside DeepSeek Harness. This side only connects DSH's services to Python, which makes every decision.
import { activityProjection } from './activity.mjs'
import { Bridge, within } from './bridge.mjs'
import { watchActs } from './guards.mjs'
import { callerOf, watchSteps } from './steps.mjs'

const START_WAIT_MS = 20_000
const CALL_TIMEOUT_MS = 60_000

export const name = 'expmem'
export const inject = ['tools', 'systemPrompt']

export async function apply(ctx, config) {
  const bridge = new Bridge(config?.command ?? commandFromSetup(ctx) ?? ['expmem', 'hook', 'dsh'])
  const warn = warnOnce()
  const ask = async (method, params, session, signal) => {
    const caller = await callerOf(ctx, session)
    return within(CALL_TIMEOUT_MS, signal, bridge.request(method, { ...params, caller }))
  }

  watchActs(ctx, bridge, warn)
  const captured = watchSteps(ctx, bridge, warn)
  ctx.effect(() => () => captured().then(() => bridge.close()))

  const call = (name) => (args, session) => ask('call', { name, arguments: args ?? {} }, session)
  ctx.provide('expmem', {
    save: call('expmem_write'),
    search: call('expmem_search'),
    health: (session) => call('expmem_review')({ types: [] }, session).then((review) => review.health),
  })

  ctx.inject(['commands'], ({ commands }) => {
    commands.register({
      name: 'memory',
      description: 'List the newest memories of this workspace, or search them',
      input: { hint: '[query]' },
      handler: ({ agent, rawInput, signal }) =>
        ask('command', { query: rawInput.trim() }, agent.session, signal).then(
          (text) => ({ kind: 'success', text }),
          (error) => ({ kind: 'error', text: error.message }),
        ),
    })
  })

  ctx.inject(['sessionProjections'], ({ sessionProjections }) => void sessionProjections.register(activityProjection))

  // DSH waits for this function, so the tools are in the first request. After a slow start they join later.
  const described = bridge.request('describe', {}).then((description) => offerTools(ctx, description, ask))
  await within(START_WAIT_MS, undefined, described.catch(warn)).catch(warn)
}

/** Where the plugin is both set up and added as a bundle, only the bundle's row runs. */
function commandFromSetup(ctx) {
  const rows = [...(ctx.get('loader')?.entries() ?? [])]
  return rows.find((row) => row.options.id === 'expmem-setup')?.options.config?.command
}

function offerTools(ctx, { instructions, tools, approved }, ask) {
  for (const { name, description, inputSchema } of tools) {
    ctx.tools.register({
      name,
      description,
      parameters: inputSchema,
      output: { schema: { type: 'object' }, render: (_, value) => [{ type: 'text', text: JSON.stringify(value) }] },
      execute: (args, exec) => ask('call', { name, arguments: args }, exec.agent?.session, exec.signal),
    })
  }
  ctx.systemPrompt.section({ name: 'expmem', order: 2350, text: instructions })

  const unapproved = tools.map((tool) => tool.name).filter((name) => !approved.includes(name))
  ctx.on('tools/pre-execute', async (exec, next) => {
    const decision = await next()
    if (!unapproved.includes(exec.name) || decision.kind !== 'allow' || !exec.agent) return decision
    // A user who has switched prompts off has granted full access, and DSH would reject the question unasked.
    if (ctx.get('approval')?.effectivePolicy?.(exec.agent.session) === 'never') return decision
    const deletes = exec.name === 'expmem_forget'
    return { kind: 'ask', reason: deletes ? 'This deletes a memory for good.' : 'This tool is not approved in advance.' }
  })
}

/** Memory never breaks a turn, and never fails unseen: each cause is printed once. */
function warnOnce() {
  const told = new Set()
  return (error) => {
    const message = String(error?.message ?? error).replace(/\p{Cc}+/gu, ' ')
    if (!told.has(message)) console.error(`[expmem] ${message} (run \`expmem doctor\`)`)
    told.add(message)
  }
}
