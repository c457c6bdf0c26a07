/** Virtual time: runs actions in the order of their times, and those of one time in the order they were planned. */
export class Clock {
  now = 0
  #heap: { at: number; order: number; action: () => void }[] = []
  #planned = 0

  at(at: number, action: () => void) {
    const heap = this.#heap
    const event = { at, order: this.#planned++, action }
    let place = heap.length
    for (; place > 0 && before(event, heap[(place - 1) >> 1]); place = (place - 1) >> 1)
      heap[place] = heap[(place - 1) >> 1]
    heap[place] = event
  }

  after(ms: number, action: () => void) {
    this.at(this.now + ms, action)
  }

  runUntil(done: () => boolean) {
    while (this.#heap.length > 0 && !done()) {
      const { at, action } = this.#takeFirst()
      this.now = at
      action()
    }
  }

  #takeFirst() {
    const heap = this.#heap
    const first = heap[0]
    const last = heap.pop()!
    if (heap.length === 0) return first
    let place = 0
    for (let child = 1; child < heap.length; child = 2 * place + 1) {
      if (child + 1 < heap.length && before(heap[child + 1], heap[child])) child++
      if (!before(heap[child], last)) break
      heap[place] = heap[child]
      place = child
    }
    heap[place] = last
    return first
  }
}

const before = (a, b) => a.at < b.at || (a.at === b.at && a.order < b.order)
