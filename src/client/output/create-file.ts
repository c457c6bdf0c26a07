import type { FileEntry } from '../../content/manifest.ts'
import { withFile } from '../disk.ts'

/** The umask takes its share of these. */
export const modeOf = ({ executable }: FileEntry): number => (executable ? 0o777 : 0o666)

export function createEmpty(path: Buffer, entry: FileEntry): void {
  withFile(path, 'wx', () => {}, modeOf(entry))
}
