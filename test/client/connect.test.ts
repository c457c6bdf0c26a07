import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { createServer, type RequestListener } from 'node:http'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { connect, createNode } from '../../src/index.ts'
import { isolatedEnvironment } from '../support/command.ts'
import { scratch } from '../support/samples.ts'

async function standInDaemon(socket: string, listener: RequestListener) {
  const server = createServer({ keepAliveTimeout: 0 }, listener).listen(socket)
  await once(server, 'listening')
  return server
}

test('with no daemon, the message gives the command that starts one', async () => {
  await using dir = await scratch()
  const message = expect.stringContaining(`bcastd start --detach --home '${dir.join('my home')}'`)
  await expect(connect({ home: dir.join('my home') })).rejects.toMatchObject({ code: 'no-daemon', message })
})

test('calls share a socket, and one that the daemon has dropped is replaced unnoticed', async () => {
  await using dir = await scratch()
  const sockets = new Set()
  await using server = await standInDaemon(dir.join('socket'), (request, response) => {
    response.end(JSON.stringify({ peers: sockets.add(request.socket).size }))
  })
  await using cluster = await connect({ socket: dir.join('socket') })
  expect([await cluster.status(), await cluster.status()]).toEqual([{ peers: 1 }, { peers: 1 }])
  server.closeAllConnections()
  expect(await cluster.status()).toEqual({ peers: 2 })
})

test('a program exits although its connection is still open', async () => {
  await using dir = await scratch()
  await using _ = await standInDaemon(dir.join('socket'), (_, response) => response.end('[]'))
  const program = `import { connect } from 'bcastd'; console.log(await (await connect()).peers())`
  const env = { BCASTD_SOCKET: dir.join('socket') }
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', program], { env })
  expect(stdout).toBe('[]\n')
})

test('a daemon that dies part way through a stream is a failure', async () => {
  await using dir = await scratch()
  await using _ = await standInDaemon(dir.join('socket'), (request, response) => {
    response.write('{"event":"progress"}\n{"event":"do', () => request.socket.destroy())
  })
  await using cluster = await connect({ socket: dir.join('socket') })
  await expect(cluster.path('broadcast_0')).rejects.toMatchObject({ code: 'no-daemon' })
})

test('embedded nodes form a cluster, and take their temporary homes with them', async () => {
  const options = { secret: 'ab'.repeat(32), listen: '/ip4/127.0.0.1/tcp/0' }
  await using first = await createNode(options)
  const { addresses, privatePaths } = await first.status()
  await using second = await createNode({ ...options, bootstrap: addresses })

  const { name } = await second.broadcast(new Set([1n]))
  expect(await first.open(name).value()).toEqual(new Set([1n]))

  expect(existsSync(privatePaths[0]!)).toBe(true)
  await first.close()
  expect(existsSync(privatePaths[0]!)).toBe(false)
})

test('the map-side join example runs', async () => {
  await using dir = await scratch()
  const env = isolatedEnvironment(dir.path)
  const { stdout } = await promisify(execFile)(process.execPath, ['examples/map-side-join/main.js'], { env })
  expect(stdout).toContain('joined 600000 orders')
})

test('a program outlives a daemon that refuses a large upload and hangs up', async () => {
  await using dir = await scratch()
  const program = `
    import { createServer } from 'node:net'
    import { Connection } from './src/client/connection.ts'
    const refusal = JSON.stringify({ error: 'not ready', code: 'unreachable' })
    const refuse = (socket) => {
      socket.write('HTTP/1.1 503 No\\r\\ncontent-length: ' + refusal.length + '\\r\\n\\r\\n' + refusal)
      socket.destroy()
    }
    createServer((socket) => socket.once('data', () => refuse(socket))).listen(process.argv[1]).unref()
    const call = { method: 'POST', path: ['broadcasts'], body: Buffer.alloc(8 << 20) }
    await new Connection(process.argv[1], (cause) => cause).json(call).catch(() => console.log('refused'))`
  const args = ['--import=tsx', '--input-type=module', '-e', program, dir.join('socket')]

  expect((await promisify(execFile)(process.execPath, args)).stdout).toBe('refused\n')
})
