// Stands in for a trainer. The weights are synthetic: normal noise, and so is each step.
const LAYERS = 8
const SHAPE = [1024, 2048]
const SPREAD = 0.02
/** So small that about 1% of the weights round to another BF16 value, as in a step of reinforcement learning. */
const STEP_SIZE = 3e-7

/** Close enough to normal, with a spread of 1. */
const noise = () => 2 * (Math.random() + Math.random() + Math.random() - 1.5)

export class Model {
  #layers = Array.from({ length: LAYERS }, () => new Float32Array(SHAPE[0] * SHAPE[1]))

  constructor() {
    this.train(SPREAD)
  }

  train(stepSize = STEP_SIZE) {
    for (const weights of this.#layers) for (let at = 0; at < weights.length; at++) weights[at] += stepSize * noise()
  }

  /** The bytes of a safetensors file, in BF16. */
  checkpoint(step) {
    const header = { __metadata__: { step: String(step) } }
    const tensors = this.#layers.map(toBf16)
    for (const [layer, { length }] of tensors.entries()) {
      const offsets = [layer * length, (layer + 1) * length]
      header[`layers.${layer}.weight`] = { dtype: 'BF16', shape: SHAPE, data_offsets: offsets }
    }
    const text = Buffer.from(JSON.stringify(header))
    const textLength = Buffer.alloc(8)
    textLength.writeBigUInt64LE(BigInt(text.length))
    return Buffer.concat([textLength, text, ...tensors])
  }
}

function toBf16(weights) {
  const bits = new Uint32Array(weights.buffer)
  const rounded = new Uint16Array(bits.length)
  for (let at = 0; at < bits.length; at++) rounded[at] = (bits[at] + 0x8000) >>> 16
  return Buffer.from(rounded.buffer)
}
