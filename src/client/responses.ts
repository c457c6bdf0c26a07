import type { IncomingMessage } from 'node:http'
import { errorOf } from '../api/failure.ts'
import type { ErrorBody } from '../api/types.ts'
import { BcastdError } from '../base/errors.ts'

export async function readJson<Result>(response: IncomingMessage): Promise<Result> {
  let text = ''
  for await (const chunk of response.setEncoding('utf8')) text += chunk
  return (text === '' ? undefined : JSON.parse(text)) as Result
}

export async function readError(response: IncomingMessage): Promise<BcastdError> {
  const failure = await readJson<ErrorBody>(response).catch(() => undefined)
  if (failure?.error?.code) return errorOf(failure)
  return new BcastdError('failed', `the socket answered with status ${response.statusCode}: check that it is bcastd's`)
}

export async function* linesOf(response: IncomingMessage): AsyncGenerator<string> {
  let unfinished = ''
  for await (const chunk of response.setEncoding('utf8')) {
    const lines = (chunk as string).split('\n')
    lines[0] = unfinished + lines[0]
    unfinished = lines.pop()!
    yield* lines.filter((line) => line !== '')
  }
}
