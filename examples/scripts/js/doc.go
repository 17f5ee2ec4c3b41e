// Package js tests a game whose rules are JavaScript, run by goja and saved in place.
package js
