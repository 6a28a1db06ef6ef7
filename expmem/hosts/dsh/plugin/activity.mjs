// What a conversation saved and retrieved, folded from the events in its log. DSH pushes the result to the Memory tab.
import { blocksIn, textOf } from './steps.mjs'

// The whole view is sent at each change, so it is kept small.
const MAX_ENTRIES = 200
const MAX_CHARS = 300

const ACTIONS = {
  expmem_write: (args, result) => ({ action: 'saved', items: [item({ ...args, ...result })] }),
  expmem_transition: (args, result) => ({ action: 'changed', items: [item({ ...args, ...result })] }),
  expmem_forget: (args) => ({ action: 'forgot', items: [item({ id: args.id })] }),
  expmem_search: (args, result) => ({ action: 'searched', subject: clip(args.query), items: items(result.hits) }),
  expmem_get: (args, result) => ({ action: 'read', items: [item(result.turn ?? result.record ?? result)] }),
  expmem_reflect: (args, result) => args.action === 'commit' && { action: 'reflected', items: items(result.insights) },
}

function apply(state, event) {
  // Compaction adds shortened copies of earlier events.
  if (typeof event.surfaceOp === 'object') return state
  const { data } = event
  switch (event.type) {
    case 'tool/call':
      if (!Object.hasOwn(ACTIONS, data.name)) return state
      return { ...state, calls: [...state.calls, { id: data.callId, name: data.name, args: parse(data.arguments) }] }
    case 'tool/result': {
      // Before log format 4, the result is a block inside the message.
      const result = data.message.role === 'tool' ? data.message : data.message.content[0]
      const call = state.calls.find(({ id }) => id === result?.toolCallId)
      if (!call) return state
      return add({ ...state, calls: state.calls.filter((other) => other !== call) }, event, outcome(call, result))
    }
    // A call that the model made from a program.
    case 'tool/code-dispatch':
    case 'tool/ptc-dispatch':
      if (!Object.hasOwn(ACTIONS, data.name)) return state
      return add(state, event, outcome({ name: data.name, args: data.arguments ?? {} }, data))
    case 'user/message':
      if (data.source?.kind !== 'plugin:expmem' && data.source?.plugin !== 'expmem') return state
      return add(state, event, injections(textOf(data.content)))
    default:
      return state
  }
}

function outcome({ name, args }, { isError, content }) {
  const text = textOf(content)
  if (isError) return [{ action: 'failed', subject: name, items: [item({ text })] }]
  return [ACTIONS[name](args, parse(text))].filter(Boolean)
}

/** The memories in each block, without the words around them that are meant for the model. */
function injections(text) {
  return blocksIn(text).flatMap(({ kind, body }) => {
    const action = `injected.${kind}`
    if (kind !== 'memories' && kind !== 'session') return [{ action, items: [item({ text: body.trim() })] }]
    const lines = [...body.matchAll(/^- \[(\S+) \S+ (\w+)[^\]]*\] (.*(?:\n {2}.*)*)/gm)]
    const found = lines.map(([, id, status, said]) => item({ id, status, text: said.replaceAll('\n  ', '\n') }))
    return found.length ? [{ action, items: found }] : []
  })
}

function add(state, { seq, time }, entries) {
  if (entries.length === 0) return state
  const added = entries.map((entry, index) => ({ key: `${seq}.${index}`, time, ...entry }))
  const all = [...state.view.entries, ...added]
  const omitted = state.view.omitted + Math.max(all.length - MAX_ENTRIES, 0)
  return { ...state, view: { entries: all.slice(-MAX_ENTRIES), omitted } }
}

const items = (list) => (Array.isArray(list) ? list.map((one) => item(one ?? {})) : [])

const item = ({ id, title, content, text = content, status }) => ({
  id: clip(id).slice(0, 8),
  // A record that was given no title has the start of its text for one.
  title: clip(text).startsWith(clip(title).replace(/…$/, '')) ? '' : clip(title),
  text: clip(text),
  status: clip(status),
})

function clip(text) {
  if (typeof text !== 'string') return ''
  return text.length > MAX_CHARS ? `${text.slice(0, MAX_CHARS).toWellFormed()}…` : text
}

/** A model's arguments can be malformed, and DSH swaps a very long result for a preview. */
function parse(json) {
  try {
    return JSON.parse(json) ?? {}
  } catch {
    return {}
  }
}

// DSH asks a schema only to `parse`, and gives back nothing but what `apply` returned under this `stateVersion`.
const schema = { parse: (value) => value }
const view = (state) => state.view

export const activityProjection = {
  key: 'expmem',
  stateVersion: 1,
  stateSchema: schema,
  init: () => ({ calls: [], view: { entries: [], omitted: 0 } }),
  apply,
  wire: { viewSchema: schema, view },
  // Where DSH 0.1.0 looks for those two.
  schema,
  view,
}
