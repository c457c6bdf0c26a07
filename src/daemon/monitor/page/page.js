// Runs in the browser. Text reaches the page only through `append`, so no name or output is ever read as markup.
const REFRESH_MS = 1000
const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB']

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className })
  made.append(...children)
  return made
}

const byId = (id) => document.getElementById(id)
const cell = (...children) => element('td', '', ...children)
const numberCell = (text) => element('td', 'number', text)
const row = (...cells) => element('tr', '', ...cells)
const badge = (kind, text = kind) => element('span', `badge ${kind}`, text)
const nodeName = ({ peerId, host = '' }) => cell(element('bdi', '', host), element('code', '', ` …${peerId.slice(-6)}`))

/** Leaves an unchanged part alone, so that a selection or the keyboard's focus in it lasts. */
function show(id, ...children) {
  const next = byId(id).cloneNode()
  next.append(...children)
  if (!next.isEqualNode(byId(id))) byId(id).replaceWith(next)
}

function bytes(count) {
  const power = Math.min(UNITS.length - 1, Math.floor(Math.log2(Math.max(1, count)) / 10))
  return `${Number((count / 1024 ** power).toFixed(1))} ${UNITS[power]}`
}

function showStatus({ status, broadcastCount }) {
  document.title = `bcastd on ${status.host}`
  show('state', status.ready ? badge('ready') : badge('fetching', 'joining'))
  show('identity', [status.host, status.zone, status.version, status.peerId].filter(Boolean).join(' · '))
  const figures = {
    Peers: status.peers,
    Broadcasts: broadcastCount,
    Store: bytes(status.storeBytes),
    Sent: bytes(status.sentBytes),
    Received: bytes(status.receivedBytes),
  }
  const tile = ([name, value]) => element('div', '', element('dt', '', name), element('dd', '', value))
  show('figures', ...Object.entries(figures).map(tile))
}

function broadcastRow({ name, ref, filename, tags, size, held, heldBytes, pins, digest }, chosen) {
  const share = heldBytes > 0 ? `${Math.floor((100 * heldBytes) / size)}%` : 'none'
  return element(
    'tr',
    ref === chosen.ref ? 'chosen' : '',
    cell(Object.assign(element('a', '', name), { href: `#${ref}` })),
    element('td', 'text', filename),
    element('td', 'text', ...tags.map((tag) => badge('tag', tag))),
    numberCell(bytes(size)),
    cell(held ? 'whole' : share, element('span', 'quiet', pins.length > 0 ? ` · pinned: ${pins.join(', ')}` : '')),
    cell(element('code', '', digest.slice(0, 12))),
  )
}

function tagRow({ tag, name = 'nothing', followers, ready, failed }) {
  const readiness = badge(ready === followers ? 'ready' : 'fetching', `${ready} of ${followers} ready`)
  const states = followers === 0 ? [element('span', 'quiet', 'none')] : [readiness]
  if (failed > 0) states.push(badge('failed', `${failed} failed`))
  return row(cell(badge('tag', tag)), cell(name), cell(...states))
}

function hookFailure({ hook, name, link, error, attempts, output }) {
  const tries = `${attempts} ${attempts === 1 ? 'try' : 'tries'}`
  const facts = [`${name}: ${error}`, link, tries].filter(Boolean).join(' · ')
  return element('div', '', badge('failed', hook), facts, output ? element('pre', 'output', output) : '')
}

function failureRow({ tag, current = 'nothing', error, hooks, ...node }) {
  const causes = hooks.map(hookFailure)
  const isExplained = hooks.some(({ hook }) => error.startsWith(`${hook} `))
  return row(
    nodeName(node),
    cell(badge('tag', tag)),
    cell(current),
    element('td', 'wide text', isExplained ? '' : error, ...causes),
  )
}

function showTags({ tags, tagCount, failures, failureCount, silentCount, withOutput }) {
  const notes = (...texts) => texts.filter(Boolean).join(' · ')
  const cut = (shown, count) => shown.length < count && `${shown.length} of ${count} shown`
  show('tag-summary', notes(cut(tags, tagCount), silentCount > 0 && `silent nodes, not counted: ${silentCount}`))
  show('tags', ...tags.map(tagRow))
  byId('tagged').hidden = tagCount === 0
  show('alarm', failureCount > 0 ? badge('failed', `${failureCount} failing`) : '')
  show(
    'failure-summary',
    notes(cut(failures, failureCount), !withOutput && '"bcastd rollout TAG" shows what hooks printed'),
  )
  show('failures', ...failures.map(failureRow))
  byId('failing').hidden = failureCount === 0
}

function peerRow(peer) {
  const labels = Object.entries(peer.labels).map(([key, value]) => badge('label', `${key}=${value}`))
  const facts = [cell(peer.zone ?? ''), element('td', 'text', ...labels), cell(peer.version), cell(peer.carrier)]
  return row(nodeName(peer), ...facts, numberCell(bytes(peer.sentBytes)), numberCell(bytes(peer.receivedBytes)))
}

function mapRow(node, cellCount) {
  const { state, cells = '', zone = '', error, hooks = [], heldBytes, bytesPerSecond } = node
  const note = error ?? hooks.flatMap(({ hook, state }) => (state === 'running' ? `${hook} is running` : [])).join(', ')
  const shade = (digit = '0') => (digit === '0' ? '' : digit === '9' ? 'all' : 'some')
  const pieces = Array.from({ length: cellCount }, (_, index) => element('i', shade(cells[index])))
  return row(
    nodeName(node),
    element('td', 'quiet', zone),
    cell(badge(state)),
    element('td', 'wide', element('div', `pieces ${state}`, ...pieces), element('div', 'text quiet', note)),
    numberCell(bytes(heldBytes)),
    element('td', 'number rate quiet', state === 'fetching' ? `${bytes(bytesPerSecond)}/s` : ''),
  )
}

function showMap({ name, pieces }, { nodes, nodeCount, readyCount, cellCount }) {
  const cut = nodes.length < nodeCount ? ` · ${nodes.length} shown` : ''
  show('map-summary', `${name} · ${pieces} pieces · ready on ${readyCount} of ${nodeCount} nodes${cut}`)
  const place = ({ zone = '', host = '' }) => `${zone} ${host}`
  const sorted = nodes.toSorted((a, b) => place(a).localeCompare(place(b), 'en', { numeric: true }))
  show('map-rows', ...sorted.map((node) => mapRow(node, cellCount)))
}

async function load(path) {
  const response = await fetch(path)
  const body = await response.json()
  if (!response.ok) throw new Error(body.error.message)
  return body
}

function showProblem(text) {
  show('problem', text ?? '')
  byId('problem').hidden = !text
}

async function refresh() {
  const { hash } = location
  try {
    const overview = await load('overview.json')
    const { status, broadcasts, broadcastCount, peers } = overview
    const chosen = broadcasts.find(({ ref }) => `#${ref}` === hash) ?? broadcasts[0]
    const cut = broadcasts.length < broadcastCount ? `the newest ${broadcasts.length}` : ''
    showStatus(overview)
    show('broadcast-summary', broadcastCount === 0 ? 'none yet' : cut)
    show('broadcasts', ...broadcasts.map((broadcast) => broadcastRow(broadcast, chosen)))
    show('peers', ...peers.map(peerRow))
    const [map] = await Promise.all([chosen && load(`pieces/${chosen.digest}`), load('tags.json').then(showTags)])
    if (hash !== location.hash) return
    if (map) showMap(chosen, map)
    byId('map').hidden = !map
    showProblem(status.waitingFor)
  } catch (error) {
    showProblem(`What you see may be out of date: ${error.message}`)
  }
}

async function keepFresh() {
  if (!document.hidden) await refresh()
  setTimeout(() => void keepFresh(), REFRESH_MS)
}

addEventListener('hashchange', () => void refresh())
void keepFresh()
