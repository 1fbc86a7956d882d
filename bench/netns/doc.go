// Package netns runs other people's programs where they can reach nothing but loopback. It works on Linux only.
package netns
