// Writes NAME.generated.ts beside each src/**/NAME.proto.
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { basename, join } from 'node:path'

const scratch = mkdtempSync(join(tmpdir(), 'bcastd-proto-'))
for (const file of readdirSync('src', { recursive: true, encoding: 'utf8' })) {
  if (!file.endsWith('.proto')) continue
  const stem = join('src', file.slice(0, -'.proto'.length))
  execFileSync('protons', [`${stem}.proto`, '--output', scratch], { stdio: 'inherit' })
  copyFileSync(join(scratch, `${basename(stem)}.ts`), `${stem}.generated.ts`)
}
rmSync(scratch, { recursive: true })
