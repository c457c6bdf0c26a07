import { printable } from '../../base/printable.ts'
import { type Colour, paint } from './text.ts'

const GAP = '  '

export interface Column<Row> {
  title: string
  cell(row: Row): string | number | undefined
  align?: 'right'
  colour?(row: Row): Colour | undefined
  /** Left out when the terminal is too narrow, the highest first. */
  spare?: number
  /** For a last column of prose: it claims no more room than this, and runs over instead. */
  claims?: number
}

/** Columns with nothing in them are left out. With `clip`, no line is wider than the terminal. */
export function table<Row>(
  columns: Column<Row>[],
  rows: Row[],
  { stream = process.stdout, clip = false }: { stream?: NodeJS.WriteStream; clip?: boolean } = {},
): string[] {
  const room = (stream.isTTY && stream.columns) || Infinity
  const shown = columns.map((column) => measure(column, rows)).filter(({ cells }) => cells.some(Boolean))
  const total = () =>
    shown.reduce((sum, { width, claims = width }) => sum + Math.min(width, claims) + GAP.length, -GAP.length)
  for (const column of shown.filter(({ spare }) => spare).sort((a, b) => b.spare! - a.spare!)) {
    if (total() >= room) shown.splice(shown.indexOf(column), 1)
  }

  const line = (pick: (column: (typeof shown)[number]) => [string, Colour | undefined]): string => {
    let left = clip ? room - 1 : Infinity
    const parts = shown.map((column, index) => {
      const [text, colour] = pick(column)
      const padded = column.align
        ? text.padStart(column.width)
        : text.padEnd(index < shown.length - 1 ? column.width : 0)
      const part = ((index > 0 ? GAP : '') + padded).slice(0, Math.max(0, left))
      left -= part.length
      return paint(part, colour, stream)
    })
    return parts.join('').trimEnd()
  }
  return [
    line(({ title }) => [title, 'dim']),
    ...rows.map((row, index) => line((column) => [column.cells[index]!, column.colour?.(row)])),
  ]
}

function measure<Row>(column: Column<Row>, rows: Row[]) {
  const cells = rows.map((row) => printable(String(column.cell(row) ?? '')))
  return { ...column, cells, width: cells.reduce((widest, cell) => Math.max(widest, cell.length), column.title.length) }
}

/** One fact a line, with the values lined up. A list takes a line for each item, and an empty value takes none. */
export function facts(entries: Record<string, string | number | string[] | undefined>): string[] {
  const width = Math.max(...Object.keys(entries).map((label) => label.length))
  return Object.entries(entries).flatMap(([label, value]) =>
    [value ?? []]
      .flat()
      .filter((item) => item !== '')
      .map((item, index) => {
        const heading = paint((index === 0 ? label : '').padEnd(width), 'dim', process.stdout)
        return heading + GAP + printable(String(item))
      }),
  )
}
