// Times each feature on real daemons over loopback. Usage: npm run bench [-- NAME...]. Run nothing else meanwhile.
import * as files from './files.ts'
import * as fleet from './fleet.ts'
import * as growth from './growth.ts'
import * as manyFiles from './many-files.ts'
import * as patches from './patches.ts'
import * as values from './values.ts'

const benchmarks = { ...files, ...values, ...fleet, ...growth, ...manyFiles, ...patches }
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks)
const unknown = chosen.find((name) => !Object.hasOwn(benchmarks, name))
if (unknown) {
  console.error(`there is no benchmark called ${unknown}: choose from ${Object.keys(benchmarks).join(', ')}`)
  process.exit(2)
}
for (const name of chosen) {
  console.log(`\n${name}`)
  await benchmarks[name]()
}
