// The manual's Markdown files, as what the tests need of them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import GithubSlugger from 'github-slugger';
import { lexer, walkTokens } from 'marked';
import { CHECKOUT } from '../support/folders.ts';

const plainText = (token) => token.tokens?.map(plainText).join('') ?? token.text;

function readPage(path) {
  const page = { path, blocks: [], spans: [], links: [], anchors: [] };
  const slugger = new GithubSlugger();
  walkTokens(lexer(readFileSync(join(CHECKOUT, path), 'utf8')), (token) => {
    if (token.type === 'code') page.blocks.push({ language: token.lang ?? '', text: token.text });
    if (token.type === 'codespan') page.spans.push(token.text);
    if (token.type === 'link' || token.type === 'image') page.links.push(token.href);
    if (token.type === 'html')
      for (const [, link] of token.text.matchAll(/(?:href|src)="(.*?)"/g)) page.links.push(link);
    if (token.type === 'heading') page.anchors.push(slugger.slug(plainText(token)));
  });
  return page;
}

const markdownIn = (folder) =>
  readdirSync(join(CHECKOUT, folder), { recursive: true })
    .filter((file) => file.endsWith('.md') && !file.includes('node_modules'))
    .map((file) => join(folder, file));

export const PAGES = ['README.md', ...markdownIn('docs'), ...markdownIn('examples')].map(readPage);
