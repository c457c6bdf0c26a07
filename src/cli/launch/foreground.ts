import { failureOf } from '../../api/failure.ts'
import { connect } from '../../client/connect.ts'
import { loadSettings, type SettingsInput } from '../../settings/load.ts'
import type { Context } from '../context.ts'
import type { LaunchReport } from './detached.ts'
import { howToJoin } from './how-to-join.ts'

/** Does nothing unless `start --detach` launched this process and still waits. */
const tellLauncher = (report: LaunchReport): Promise<void> =>
  new Promise((resolve) => (process.connected ? process.send?.(report, () => resolve()) : resolve()))

export async function runInForeground({ output, signal, interrupts }: Context, given: SettingsInput): Promise<void> {
  try {
    const settings = loadSettings(given)
    const { serve } = await import('../../serve.ts')
    const serving = serve(settings, {
      signal,
      async onStarted() {
        if (process.connected) return tellLauncher({ started: true })
        const cluster = await connect({ home: settings.home })
        const status = await cluster.status().finally(() => cluster.close())
        // Not on standard error, where the log is and a collector expects nothing else.
        output.result(status, () => [status.addresses[0] ?? '', ...howToJoin(status, settings)])
      },
    })
    // It has read the secret by now.
    interrupts.catchSignals()
    await serving
  } catch (error) {
    await tellLauncher(failureOf(error))
    throw error
  }
}
