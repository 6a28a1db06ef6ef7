// What a real DSH cannot be made to do on cue. Run by test_plugin.py.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate as settled } from 'node:timers/promises'

import { Bridge } from '../../../expmem/hosts/dsh/plugin/bridge.mjs'
import { watchSteps } from '../../../expmem/hosts/dsh/plugin/steps.mjs'

const PROMPT = { source: { kind: 'user' }, content: [{ type: 'text', text: 'Hello' }] }

/** A conversation whose steps Python answers with `answer()`. */
function conversation(answer, { version = 4, services = {}, events = [] } = {}) {
  const listeners = {}
  const asked = []
  const warnings = []
  const session = { header: { id: 'one', version }, events, requestHeader: () => services.route }
  const ctx = { on: (name, listener) => (listeners[name] = listener), get: (name) => services[name] }
  const request = async (_, params) => (asked.push(params), answer())
  watchSteps(ctx, { request }, (error) => void warnings.push(error.message))
  const step = async (messages = [PROMPT], signal = undefined) => {
    const next = async () => ({ kind: 'enter', messages })
    const decision = await listeners['agent/pre-step']({ agent: { session }, messages, step: 1, signal }, next)
    return decision.messages.slice(messages.length)
  }
  return { step, asked, warnings }
}

function pending() {
  let resolve
  const promise = new Promise((given) => (resolve = given))
  return { promise, resolve }
}

test('a late answer holds up one step only, and goes into a later one', async (t) => {
  t.mock.timers.enable({ apis: ['setTimeout'] })
  const late = pending()
  const { step, asked, warnings } = conversation(() => (asked.length === 1 ? late.promise : ''))
  const first = step()
  await settled()
  t.mock.timers.tick(10_000)
  assert.deepEqual([await first, await step()], [[], []])
  assert.deepEqual([asked.length, warnings], [1, ['expmem did not answer within 10 s']])
  late.resolve('the notice')
  await settled()
  assert.equal((await step())[0].content[0].text, 'the notice')
  assert.deepEqual(await step(), [])
})

test('an interrupted step does not wait, and its answer is not lost', async () => {
  const late = pending()
  const { step, asked, warnings } = conversation(() => (asked.length === 1 ? late.promise : ''))
  assert.deepEqual(await step([PROMPT], AbortSignal.abort()), [])
  late.resolve('the notice')
  await settled()
  assert.equal((await step())[0].content[0].text, 'the notice')
  assert.deepEqual(warnings, [])
})

test('a failure is a warning, and the step goes on', async () => {
  const { step, warnings } = conversation(() => Promise.reject(new Error('the disk is full')))
  assert.deepEqual([await step(), warnings], [[], ['the disk is full']])
})

test('a turn with nothing to send gets no message, which would force a model call', async () => {
  assert.deepEqual(await conversation(() => 'the notice').step([]), [])
})

test('only what the user wrote is the prompt', async () => {
  const { step, asked } = conversation(() => '')
  await step([PROMPT, { ...PROMPT, source: { kind: 'plugin:other' } }])
  assert.equal(asked[0].prompt, 'Hello')
})

test('a compaction just before a resume is told once', async () => {
  const { step, asked } = conversation(() => '', { events: [{ type: 'step/start' }, { type: 'compaction/end', data: {} }] })
  await step()
  await step()
  assert.deepEqual(asked.map(({ compacted }) => Boolean(compacted)), [true, false])
})

const metered = (config) => ({
  route: { config: { provider: 'p', model: 'm' } },
  llm: { resolveModelInfo: async () => ({ context: { contextWindow: 1e6 }, defaultMaxTokens: 256_000 }) },
  tokenMeter: { measure: () => ({ totalTokens: 5 }) },
  compaction: { config },
})

test('the count just after a compaction is a guess, and is not passed on', async () => {
  const events = [{ type: 'compaction/end', data: {} }]
  const { step, asked } = conversation(() => '', { events, services: metered({}) })
  await step()
  await step()
  assert.deepEqual(asked.map(({ usedTokens }) => usedTokens), [undefined, 5])
})

for (const [config, limit] of [
  [{ thresholdRatio: 0.8, headroomTokens: 65_536 }, 678_464],
  [{ thresholdRatio: 0.8 }, 800_000],
  [{ thresholdRatio: 0.8, modelPolicies: [{ provider: 'p', model: 'm', thresholdRatio: 0.5 }] }, 500_000],
]) {
  test(`pressure is measured against the compaction point, ${limit}`, async () => {
    const { step, asked } = conversation(() => '', { services: metered(config) })
    await step()
    assert.deepEqual([asked[0].usedTokens, asked[0].limitTokens], [5, limit])
  })
}

const child = (program) => new Bridge([process.execPath, '-e', program])

test('a child that cannot start gives its last words, and is not started again at every step', async () => {
  const bridge = child('console.error(`No module named expmem ${process.pid}`); process.exitCode = 1')
  const cause = () => bridge.request('step', {}).catch((error) => error.message)
  const first = await cause()
  assert.match(first, /exit code 1\) No module named expmem/)
  assert.equal(await cause(), first)
})

test('a child that dies fails the request in hand, and is replaced', async () => {
  const bridge = child(`
    console.log('a wrapper script says hello')
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method } = JSON.parse(line)
      if (method === 'die') process.exit(3)
      console.log(JSON.stringify({ id, result: process.pid }))
    })`)
  const first = await bridge.request('pid')
  await assert.rejects(bridge.request('die'), /exit code 3/)
  const second = await bridge.request('pid')
  await bridge.close()
  assert.notEqual(second, first)
  await assert.rejects(bridge.request('pid'), /unloaded/)
})
