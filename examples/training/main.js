// A training loop and three followers. The trainer publishes each checkpoint under a tag, and does nothing else to get
// patches. The first checkpoint travels whole, and each later one in about a hundredth of its size.
// Run it with: node examples/training/main.js
import { readFile, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { connect } from 'bcastd'
import { startLocalCluster } from '../local-cluster.js'
import { Model } from './model.js'

const TAG = 'policy'
const STEPS = 4
/** Loopback is faster than any network, and a node takes a patch only if that is quicker than the blocks. */
const NETWORK = { BCASTD_LIMIT_UPLOAD: '1Gbit' }

const inMib = (bytes) => `${(bytes / 2 ** 20).toFixed(2)} MiB`

// Each follower fetches whatever the tag points at, and flips a link to it: a server would load its model from there.
const linkOf = (home) => `${home}.safetensors`
const { directory, homes, stop } = await startLocalCluster(4, (home, index) =>
  index === 0 ? NETWORK : { ...NETWORK, BCASTD_FOLLOW: `${TAG}=${linkOf(home)}` },
)
try {
  const [trainer, ...clusters] = await Promise.all(homes.map((home) => connect({ home })))
  const followers = clusters.map((cluster, index) => ({ cluster, link: linkOf(homes[index + 1]), receivedBytes: 0 }))
  const path = join(directory, 'model.safetensors')
  const model = new Model()

  for (let step = 0; step < STEPS; step++) {
    if (step > 0) model.train()
    const checkpoint = model.checkpoint(step)
    await writeFile(path, checkpoint)
    const { name, ref } = await trainer.publish(path, { tag: TAG })
    console.log(`step ${step}: published ${name}, ${inMib(checkpoint.length)}`)

    // A real trainer would go on at once. This one waits, to report on the followers.
    await trainer.rollout(ref, { wait: true })
    for (const [index, follower] of followers.entries()) {
      if (!checkpoint.equals(await readFile(follower.link))) throw new Error(`${follower.link} is not step ${step}`)
      const { receivedBytes } = await follower.cluster.status()
      const fetched = receivedBytes - follower.receivedBytes
      follower.receivedBytes = receivedBytes
      const percent = ((100 * fetched) / checkpoint.length).toFixed(1)
      console.log(`  follower ${index + 1} has it, and fetched ${inMib(fetched)} (${percent}%)`)
    }
  }
} finally {
  await stop()
}
