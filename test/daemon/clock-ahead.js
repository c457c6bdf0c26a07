// Loaded into a daemon with --import, to set its wall clock a day ahead.
const DAY_MS = 24 * 60 * 60 * 1000
const RealDate = Date

globalThis.Date = class extends RealDate {
  constructor(...given) {
    super(...(given.length > 0 ? given : [Date.now()]))
  }

  static now() {
    return RealDate.now() + DAY_MS
  }
}
