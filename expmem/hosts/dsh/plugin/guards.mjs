// Before a command runs or a file is edited: ask Python whether a rule of the user's stands against it.
import { within } from './bridge.mjs'
import { actOf, callerOf } from './steps.mjs'

const GUARD_TIMEOUT_MS = 10_000

export function watchActs(ctx, bridge, warn) {
  let overdue = 0

  async function objectionTo(exec) {
    const act = actOf(exec)
    if (!exec.agent || overdue || !(act.commands.length || act.files.length)) return ''
    const answered = bridge.request('guard', { ...act, caller: await callerOf(ctx, exec.agent.session) })
    return within(GUARD_TIMEOUT_MS, exec.signal, answered).catch((error) => {
      if (exec.signal?.aborted) return ''
      // Until Python has answered, no other call waits for it.
      overdue++
      answered.catch(() => {}).then(() => overdue--)
      throw error
    })
  }

  ctx.on('tools/pre-execute', async (exec, next) => {
    const decision = await next()
    if (decision.kind === 'deny') return decision
    const reason = await objectionTo(exec).catch(warn) // a broken expmem blocks no tool
    return reason ? { kind: mayAsk(ctx, exec.agent.session) ? 'ask' : 'deny', reason } : decision
  })
}

/** Where nobody is asked, DSH would reject the question without giving the model our reason. */
function mayAsk(ctx, session) {
  const approval = ctx.get('approval')
  return Boolean(approval) && approval.effectivePolicy?.(session) !== 'never' && session.header.origin !== 'subagent'
}
