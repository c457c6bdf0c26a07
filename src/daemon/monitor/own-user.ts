import { readFile } from 'node:fs/promises'
import type { Socket } from 'node:net'

/** Where the kernel lists the connections of each loopback address, and how it spells it. See proc_net(5). */
const LOOPBACKS: Record<string, { table: string; spelling: string }> = {
  '127.0.0.1': { table: '/proc/net/tcp', spelling: '0100007F' },
  '::1': { table: '/proc/net/tcp6', spelling: '00000000000000000000000001000000' },
}
const ESTABLISHED = '01'

const unmapped = (address = ''): string => address.replace(/^::ffff:/, '')

/** Whether the other end is a program of the daemon's own user on this machine. In doubt, it is not. */
export async function isOwnUser({ remoteAddress, remotePort, localAddress, localPort }: Socket): Promise<boolean> {
  const loopback = LOOPBACKS[unmapped(remoteAddress)]
  if (!loopback || localAddress !== remoteAddress) return false
  const spell = (port = 0) => `${loopback.spelling}:${port.toString(16).toUpperCase().padStart(4, '0')}`
  const rows = (await readFile(loopback.table, 'latin1').catch(() => '')).split('\n')
  const row = rows.find((row) => row.includes(` ${spell(remotePort)} ${spell(localPort)} ${ESTABLISHED} `))
  const uid = row?.trim().split(/\s+/)[7]
  return uid !== undefined && Number(uid) === process.getuid?.()
}
