import { once } from 'node:events'
import { expect, test, vi } from 'vitest'
import { LoadingCache } from '../../src/client/values/cache.ts'

test('the least recently used value goes when the cache is full', async () => {
  const cache = new LoadingCache(25_000)
  const loaded: string[] = []
  for (const key of 'abacab') await cache.load(key, { size: 10_000 }, async () => loaded.push(key))
  expect(loaded.join('')).toBe('abcb')
})

test('a failure is not kept', async () => {
  const cache = new LoadingCache(1000)
  await expect(cache.load('a', { size: 1 }, () => Promise.reject(new Error('no')))).rejects.toThrow('no')
  expect(await cache.load('a', { size: 1 }, async () => 'yes')).toBe('yes')
})

test('a load goes on until its last caller has left', async () => {
  const cache = new LoadingCache(0)
  const fetch = vi.fn((signal: AbortSignal) => once(signal, 'abort').then(() => signal.throwIfAborted()))
  const callers = [new AbortController(), new AbortController()]
  const loads = callers.map(({ signal }) => cache.load('a', { size: 1, signal }, fetch))

  for (const [index, caller] of callers.entries()) {
    expect(fetch.mock.calls.map(([signal]) => signal.aborted)).toEqual([false])
    caller.abort(new Error(`caller ${index}`))
    await expect(loads[index]).rejects.toThrow(`caller ${index}`)
  }
  expect(fetch.mock.calls[0]![0].aborted).toBe(true)
  expect(await cache.load('a', { size: 1 }, async () => 'afresh')).toBe('afresh')
})
