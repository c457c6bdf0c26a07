// Builds after an install from source.
import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'

const npm = (...args) => execFileSync('npm', args, { stdio: ['ignore', 2, 2] })

// For `npm install --global GIT_URL`, npm runs this in a clone without having installed anything into it.
if (!existsSync('node_modules/esbuild')) npm('ci', '--global=false', '--prefix=.', '--include=dev', '--ignore-scripts')
npm('run', '--silent', '--global=false', '--prefix=.', 'build')
npm('run', '--silent', '--global=false', '--prefix=.', 'build:types')
