// Turns a JSON Schema into form fields, and what is typed in them into JSON text.

import type { JsonValue } from '../api/types';

interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: JsonValue;
  const?: JsonValue;
  enum?: JsonValue[];
  enumNames?: string[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface SchemaField {
  key: string;
  label: string;
  description?: string;
  required: boolean;
  kind: 'text' | 'number' | 'integer' | 'choice' | 'choices' | 'json';
  /** Each choice's JSON text and its title. */
  options: [string, string][];
  /** The text itself for a `text` field, and JSON text for the rest. Empty leaves the field out. */
  value: string;
}

const YES_OR_NO: [string, string][] = [
  ['true', 'Yes'],
  ['false', 'No'],
];

export function fieldsOf(schema: JsonValue): SchemaField[] {
  const { properties, required } = (schema ?? {}) as Schema;
  return Object.entries(properties ?? {}).map(([key, property]) => {
    const { title, description, default: given } = property ?? {};
    const shape = shapeOf(property ?? {});
    return {
      key,
      label: title ?? key,
      description,
      required: Array.isArray(required) && required.includes(key),
      ...shape,
      value: given == null ? '' : shape.kind === 'text' ? String(given) : JSON.stringify(given),
    };
  });
}

/** Joins the typed text without parsing it, so a long number keeps every digit. */
export function toJson(fields: SchemaField[]) {
  const members = fields
    .filter(({ value }) => value !== '')
    .map(
      ({ key, kind, value }) =>
        `  ${JSON.stringify(key)}: ${kind === 'text' ? JSON.stringify(value) : value}`,
    );
  return members.length ? `{\n${members.join(',\n')}\n}` : '{}';
}

/** An attachment that stops the form from being sent while its text is not JSON. */
export function requireJson(text: string) {
  return (control: HTMLTextAreaElement) => {
    try {
      if (text) JSON.parse(text);
      control.setCustomValidity('');
    } catch {
      control.setCustomValidity('This is not valid JSON.');
    }
  };
}

function shapeOf(schema: Schema): Pick<SchemaField, 'kind' | 'options'> {
  const options = optionsOf(schema);
  if (options.length) return { kind: 'choice', options };
  const [only, ...others] = listed(schema.anyOf).filter((choice) => choice?.type !== 'null');
  if (only && !others.length) return shapeOf(only);
  const type = [schema.type]
    .flat()
    .filter((type) => type !== 'null')
    .join();
  if (type === 'boolean') return { kind: 'choice', options: YES_OR_NO };
  if (type === 'string') return { kind: 'text', options };
  if (type === 'number' || type === 'integer') return { kind: type, options };
  const choices = type === 'array' ? optionsOf(schema.items ?? {}) : [];
  return { kind: choices.length ? 'choices' : 'json', options: choices };
}

function optionsOf(schema: Schema): [string, string][] {
  const choices: Schema[] = schema.enum
    ? listed(schema.enum).map((value, index) => ({
        const: value,
        title: schema.enumNames?.[index],
      }))
    : listed(schema.oneOf ?? schema.anyOf);
  if (choices.some((choice) => choice?.const === undefined)) return [];
  return choices.map((choice) => [
    JSON.stringify(choice.const),
    choice.title ?? String(choice.const),
  ]);
}

/** A server's schema may be malformed anywhere. */
function listed<T>(value: T[] | undefined) {
  return Array.isArray(value) ? value : [];
}
