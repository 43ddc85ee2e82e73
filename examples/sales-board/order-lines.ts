/** The input that the four jobs of the board share. */
import { csv, decimal, type Flow } from 'millrace';

export const orderFile = (path = 'order-lines.csv') =>
  csv(path, {
    invoice: 'string',
    stock_code: 'string',
    quantity: 'int',
    ts: 'time',
    unit_price: 'decimal(10,3)',
    customer_id: 'int?',
    country: 'string',
  });

/** A refund is a line with a negative quantity, and so has a negative amount. */
export const orderLines = (flow: Flow, file = orderFile()) =>
  flow
    .from('lines', file, { time: 'ts' })
    .map((line) => ({ ...line, amount: decimal.multiply(line.unit_price, line.quantity) }));

export type Lines = ReturnType<typeof orderLines>;
