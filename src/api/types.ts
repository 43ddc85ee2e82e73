/** The type-level vocabulary of the builder. */

import type { Scalar } from '../data/stored/key.js';

/** The names of the fields of `T` that always hold a `V`. */
export type Field<T, V> = { [F in keyof T]-?: T[F] extends V ? F : never }[keyof T] & keyof T;

/** A field's name, or a function of the record. */
export type Getter<T, V> = Field<T, V> | ((record: T) => V);

/** Shows an intersection as one object. */
export type Flat<T> = { [F in keyof T]: T[F] } & {};

/** The names of a key's fields, in order. */
export type KeyFields = readonly PropertyKey[];

/** A field of a key: its name, or a function that computes it under a name. */
export type KeyPart<T> = Field<T, Scalar> | Readonly<Record<string, (record: T) => Scalar>>;

export type KeyNames<K extends readonly unknown[]> = {
  readonly [I in keyof K]: K[I] extends PropertyKey ? K[I] : keyof K[I];
};

type Computed<Part> = Part extends PropertyKey
  ? unknown
  : { -readonly [F in keyof Part]: Part[F] extends (record: never) => infer V ? V : never };
type AllComputed<K> = K extends readonly [infer First, ...infer Rest] ? Computed<First> & AllComputed<Rest> : unknown;

/** `T` with the computed fields of a key. */
export type WithKeys<T, K extends readonly unknown[]> = [K[number]] extends [PropertyKey]
  ? T
  : T extends unknown
    ? Flat<Omit<T, keyof AllComputed<K>> & AllComputed<K>>
    : never;

/** The sides of a join that give results also without a partner. */
export type Outer = 'left' | 'right' | 'full' | undefined;

/** A side of a join, which may be absent if the `Other` is outer. */
export type OrAbsent<T, O extends Outer, Other> = O extends Other | 'full' ? T | undefined : T;

export type KeyOf<T, K extends KeyFields> = Flat<Pick<T, K[number] & keyof T>>;

/** The values of a key's fields, in order. */
export type KeyValues<T, K extends KeyFields> = { [I in keyof K]: T[K[I] & keyof T] };

/** Hands a record to the next step. It is valid only during the call that was given it. */
export type Emit<T> = (record: T) => void;

/** Nothing has this type, so the compiler's error for a value in its place shows the message. */
export interface Mistake<Message extends string> {
  readonly mistake: Message;
}

declare const carried: unique symbol;

/** Lets a value that is plain data at run time carry types, without a field that users could see or forge. */
export interface Carries<Types> {
  readonly [carried]: Types;
}
