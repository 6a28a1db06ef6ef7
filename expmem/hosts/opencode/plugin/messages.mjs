// Reads what is new in the messages that are about to go to the model, and adds our text to them.

/** Returns what has happened since the model's last reply. */
export function newsIn(messages, stoppedCalls) {
  // After a compaction, the messages that were kept come after the summary, which is younger.
  const byTime = [...messages].sort((one, other) => one.info.time.created - other.info.time.created)
  const reply = byTime.findLast(({ info }) => info.role === 'assistant')
  const counted = byTime.findLast(({ info }) => info.role === 'assistant' && (info.summary || info.finish))
  // A prompt that was typed while the model worked can be older than the reply that did not see it.
  const answered = reply && byTime.findIndex(({ info }) => info.id === reply.info.parentID)
  const prompts = byTime.slice(reply ? answered + 1 : 0).filter(({ info }) => info.role === 'user')
  const calls = reply && !reply.info.error ? reply.parts.filter(({ type }) => type === 'tool') : []
  return {
    parts: prompts.flatMap(({ parts }) => parts.filter((part) => part.type === 'text' && !part.synthetic)),
    calls: calls.filter(({ callID }) => !stoppedCalls.has(callID)).map(outline),
    tokens: counted?.info.summary ? undefined : counted?.info.tokens,
    model: byTime.findLast(({ info }) => info.role === 'user')?.info.model ?? {},
    compacted: Boolean(reply?.info.summary && reply.info.finish && !reply.info.error),
  }
}

/** Leaves out what tools other than the shell have printed, which can be whole files and images. */
function outline({ tool, state: { status, input, error, output, metadata } }) {
  const printed = tool === 'bash' ? output : undefined
  return { tool, state: { status, input, error, metadata: { exit: metadata?.exit }, output: printed } }
}

/** Adds the text to the request, and has OpenCode save it, so that later requests have it in the same place. */
export async function addText(client, { info, parts }, text) {
  let part = parts.findLast(({ type, state }) => type === 'tool' && ['completed', 'error'].includes(state.status))
  if (part) {
    part.state[part.state.status === 'error' ? 'error' : 'output'] += `\n\n${text}`
  } else {
    // Parts are kept in the order of their ids.
    const id = `${parts.at(-1)?.id ?? `prt_${info.id}`}x`
    part = { id, sessionID: info.sessionID, messageID: info.id, type: 'text', text, synthetic: true }
    parts.push(part)
  }
  // The client that a plugin is given has no method for this route.
  const url = `/session/${info.sessionID}/message/${info.id}/part/${part.id}`
  await client._client.patch({ url, body: part, headers: { 'Content-Type': 'application/json' }, throwOnError: true })
}
