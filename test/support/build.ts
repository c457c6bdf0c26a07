import { execFileSync } from 'node:child_process'

/** The tests run the launcher, so dist/ must match the source. */
export function setup() {
  execFileSync(process.execPath, ['scripts/build.js'], { stdio: 'inherit' })
}
