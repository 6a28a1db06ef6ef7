// Runs `expmem hook opencode` for one event.
import { execFile } from 'node:child_process'
import { tmpdir } from 'node:os'

const GIVE_UP_AFTER_MS = 15_000 // the hook gives up by itself sooner

/** Resolves to the hook's answer, and rejects if it cannot be started, crashes or hangs. */
export function runHook([program, ...args], payload) {
  return new Promise((resolve, reject) => {
    // Not in the project's folder, which may have been deleted.
    const options = { cwd: tmpdir(), windowsHide: true, timeout: GIVE_UP_AFTER_MS, killSignal: 'SIGKILL' }
    const child = execFile(program, args, options, (error, output, complaints) => {
      if (error) reject(new Error(lastLine(complaints) || `its hook ended with ${error.code ?? error.signal}`))
      else resolve(output)
    })
    child.stdin?.on('error', () => {}) // a broken pipe is reported as the exit that caused it
    child.stdin?.end(JSON.stringify(payload))
  }).then((output) => JSON.parse(lastLine(output) || '{}'))
}

function lastLine(text = '') {
  return text.trim().split('\n').at(-1)
}
