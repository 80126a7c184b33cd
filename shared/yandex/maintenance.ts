// Maintenance windows: as documents write them, and as the API holds them.
import type * as z from 'zod';
import { quoted } from '../document/findings';
import { list, object, optional } from '../document/structures';
import { converting, exactText, Refusal, text } from '../document/values';
import { durationMs, formatDuration, parseDuration } from '../duration';
import type { MaintenanceWindow, TimeSpan } from './messages';

/** In one form, so that equal windows are equal text. */
export interface Window {
  day?: string;
  start_time: string;
  duration: string;
}

const DAYS = ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'];
const HOUR_MS = 3_600_000;

export function windowsSchema(): z.ZodType<Window[]> {
  const window = object(
    {
      day: optional(text(readDay), 'A day of the week. Without it, every day.'),
      start_time: exactText(readTime).describe('In UTC, as `HH:MM` or `HH:MM:SS`.'),
      duration: text(readDuration).describe('From `1h` to `24h`.'),
    },
    { blankIsAbsent: true },
  );
  return list(window).transform(converting(checkDays));
}

export function toMaintenanceWindow(windows: Window[]): MaintenanceWindow {
  const [first] = windows;
  if (!first) return { anytime: {} };
  if (!first.day) return { dailyMaintenanceWindow: toSpan(first) };
  const daysOfWeek = windows.map(({ day = '', ...window }) => ({ days: [day.toUpperCase()], ...toSpan(window) }));
  return { weeklyMaintenanceWindow: { daysOfWeek } };
}

export function windowsOf({
  dailyMaintenanceWindow: daily,
  weeklyMaintenanceWindow,
}: MaintenanceWindow = {}): Window[] {
  if (daily) return [fromSpan(daily)];
  const spans = weeklyMaintenanceWindow?.daysOfWeek ?? [];
  return inWeekOrder(spans.flatMap((span) => span.days.map((day) => ({ day: day.toLowerCase(), ...fromSpan(span) }))));
}

function readDay(written: string): string | Refusal {
  const day = written.trim().toLowerCase();
  return DAYS.includes(day) ? day : new Refusal(`${quoted(written)} is not a day`, `Use one of ${DAYS.join(', ')}`);
}

function readTime(written: string): string | Refusal {
  const [, hours, minutes, seconds = 0] = /^([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?$/.exec(written.trim()) ?? [];
  if (!hours) return new Refusal(`${quoted(written)} is not a time of day`, 'Write it as 23:00, in UTC');
  return formatTime(Number(hours), Number(minutes), Number(seconds));
}

function readDuration(written: string): string | Refusal {
  const ms = parseDuration(written.trim()) ?? 0;
  if (ms >= HOUR_MS && ms <= 24 * HOUR_MS) return formatDuration(ms - (ms % 1000));
  return new Refusal(`${quoted(written)} is not a duration from 1h to 24h`, 'Write it as 3h or 1h30m');
}

function checkDays(windows: Window[]): Window[] | Refusal {
  const days = windows.map(({ day }) => day);
  if (days.length > 1 && days.includes(undefined)) {
    return new Refusal('has a daily window beside others', 'Give one window with no day, or a day in each');
  }
  const repeated = days.find((day, index) => days.indexOf(day) !== index);
  return repeated ? new Refusal(`has two windows on ${repeated}`, 'Give each day one window') : inWeekOrder(windows);
}

function inWeekOrder(windows: Window[]): Window[] {
  return windows.toSorted((a, b) => DAYS.indexOf(a.day ?? '') - DAYS.indexOf(b.day ?? ''));
}

function formatTime(hours: number, minutes: number, seconds: number): string {
  return [hours, minutes, ...(seconds ? [seconds] : [])].map((part) => String(part).padStart(2, '0')).join(':');
}

function toSpan({ start_time, duration }: Window): TimeSpan {
  const [hours, minutes, seconds = 0] = start_time.split(':').map(Number);
  return { startTime: { hours, minutes, seconds }, duration: { seconds: durationMs(duration) / 1000 } };
}

function fromSpan({ startTime: { hours = 0, minutes = 0, seconds = 0 } = {}, duration }: TimeSpan): Window {
  return { start_time: formatTime(hours, minutes, seconds), duration: formatDuration((duration?.seconds ?? 0) * 1000) };
}
