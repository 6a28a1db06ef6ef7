// The Python child that does the work: one JSON object per line, each way.
import { spawn } from 'node:child_process'
import { tmpdir } from 'node:os'
import { createInterface } from 'node:readline'

const RETRY_AFTER_MS = 30_000
// Long enough to rebuild the index of a large store.
const GIVE_UP_AFTER_MS = 600_000
const EXIT_WITHIN_MS = 4_000

export class Bridge {
  #command
  #child
  #waiting = new Map()
  #lastId = 0
  #failedStart
  #closed = false

  constructor(command) {
    this.#command = command
  }

  /** Resolves to Python's result. Starts the child if there is none, so one that died is replaced. */
  request(method, params) {
    return new Promise((resolve, reject) => {
      const child = this.#running()
      const id = ++this.#lastId
      const line = `${JSON.stringify({ id, method, params })}\n`
      const timer = setTimeout(() => child.kill('SIGKILL'), GIVE_UP_AFTER_MS)
      this.#waiting.set(id, ({ result, error }) => {
        this.#waiting.delete(id)
        clearTimeout(timer)
        if (error === undefined) resolve(result)
        else reject(new Error(error))
      })
      child.stdin.write(line)
    })
  }

  /** Python finishes what it was sent and exits when its input ends, which also happens if DSH is killed. */
  async close() {
    this.#closed = true
    const child = this.#child
    if (!child) return
    const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_WITHIN_MS)
    child.stdin.end()
    await child.ended
    clearTimeout(timer)
  }

  #running() {
    if (this.#closed) throw new Error('expmem has been unloaded')
    if (this.#child) return this.#child
    if (Date.now() < this.#failedStart?.until) throw new Error(this.#failedStart.error)

    const [program, ...args] = this.#command
    // Not in DSH's directory, which may be a project with files named like Python's own modules.
    const child = spawn(program, args, { cwd: tmpdir(), windowsHide: true })
    let answered = false
    let lastWords = ''
    child.stdin.on('error', () => {}) // a broken pipe is reported as the exit that caused it
    child.stderr.setEncoding('utf8').on('data', (text) => (lastWords = (lastWords + text).slice(-500)))
    createInterface({ input: child.stdout }).on('line', (line) => {
      const answer = parse(line)
      answered ||= this.#waiting.has(answer?.id)
      this.#waiting.get(answer?.id)?.(answer)
    })
    child.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(`could not be started (${error.message})`))
      child.on('exit', (code, signal) => {
        // Its last output can arrive after this event, and a grandchild could keep the pipes open for ever.
        const end = () => resolve(`ended (${signal ?? `exit code ${code}`}) ${lastWords.trim().split('\n').at(-1)}`)
        child.on('close', end)
        setTimeout(end, 200)
      })
    }).then((how) => {
      const error = `expmem ${how.trim()}`
      this.#child = undefined
      if (!answered) this.#failedStart = { error, until: Date.now() + RETRY_AFTER_MS }
      for (const settle of this.#waiting.values()) settle({ error })
    })
    return (this.#child = child)
  }
}

/** Stops waiting for an answer after that long, or when the user interrupts. The work itself goes on. */
export function within(ms, signal, answer) {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`expmem did not answer within ${ms / 1000} s`)), ms).unref()
    const abort = () => reject(signal.reason)
    if (signal?.aborted) abort()
    signal?.addEventListener('abort', abort)
    answer.then(resolve, reject).finally(() => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', abort)
    })
  })
}

function parse(line) {
  try {
    return JSON.parse(line)
  } catch {
    return undefined // a wrapper script may print before Python starts
  }
}
