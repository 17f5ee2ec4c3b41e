// Package netlab runs a test's processes in network namespaces, behind NATs.
// It needs Linux, root, iproute2 and nftables.
//
// The namespaces have no link to the machine's own network:
//
//	home1 10.0.0.2 - nat1 198.18.1.2 - internet 198.18.0.1 - nat2 198.18.2.2 - home2 10.0.0.2
package netlab

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The addresses of the server, and of the machine in every home.
const (
	ServerIP   = "198.18.0.1"
	ServerIPv6 = "2001:2::1"
	HomeIP     = "10.0.0.2"
)

// NAT is a kind of router.
type NAT string

const (
	// NoNAT is none: the machine has the public address.
	NoNAT NAT = "no NAT"
	// FullCone keeps a socket's port, and lets anybody send to it.
	FullCone NAT = "full cone"
	// Ordinary keeps a socket's port, and lets in only answers.
	Ordinary NAT = "port-restricted"
	// Randomising picks a new port, from 30000 to 60000, for each destination.
	Randomising NAT = "symmetric"
)

var translations = map[NAT]string{
	FullCone:    "masquerade",
	Ordinary:    "masquerade",
	Randomising: "masquerade to :30000-60000 fully-random",
}

const fullCone = `
table ip nat {
	chain in { type nat hook prerouting priority dstnat; iifname "wan" meta l4proto udp dnat to ` + HomeIP + `; }
}`

// Like a home router, it lets in only answers and what it has translated, and nothing to itself.
const rules = `
table ip nat {
	chain out { type nat hook postrouting priority srcnat; oifname "wan" meta l4proto udp %s; }
}
table inet filter {
	chain through { type filter hook forward priority filter; iifname "wan" ct status ! dnat ct state != established drop; }
	chain in { type filter hook input priority filter; iifname "wan" meta l4proto udp drop; }
}`

// Lab makes network namespaces, and removes them when the test ends.
type Lab struct {
	// Internet is the namespace that has ServerIP, and routes between the NATs.
	Internet string

	t      *testing.T
	ctx    context.Context
	prefix string
	homes  int
}

// Lacks skips a test for want of something, or fails it where CI is set.
func Lacks(t testing.TB, what string) {
	if os.Getenv("CI") != "" {
		t.Fatal("this test needs ", what)
	}
	t.Skip("this test needs ", what)
}

// New returns a lab without homes.
func New(t *testing.T) *Lab {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has network namespaces")
	}
	if os.Geteuid() != 0 {
		Lacks(t, "root")
	}
	for _, tool := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(tool); err != nil {
			Lacks(t, tool+", from the packages iproute2 and nftables")
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	l := &Lab{t: t, ctx: ctx, prefix: "rollback-" + rand.Text()[:10] + "-"}
	l.Internet = l.namespace("internet")
	l.ip(l.Internet, "addr add "+ServerIP+"/32 dev lo")
	l.Forward(true)
	return l
}

// Home returns a new namespace behind its own NAT. The nth has the public
// address 198.18.n.2.
func (l *Lab) Home(kind NAT) string {
	l.homes++
	n := l.homes
	home := l.namespace(fmt.Sprint("home", n))
	if kind == NoNAT {
		l.cable(l.Internet, fmt.Sprint("to", n), fmt.Sprintf("198.18.%d.1", n), home, "eth0", fmt.Sprintf("198.18.%d.2", n))
		return home
	}
	nat := l.namespace(fmt.Sprint("nat", n))
	l.cable(l.Internet, fmt.Sprint("to", n), fmt.Sprintf("198.18.%d.1", n), nat, "wan", fmt.Sprintf("198.18.%d.2", n))
	l.cable(nat, "lan", "10.0.0.1", home, "eth0", HomeIP)
	l.forward(nat, 1)
	l.run(fmt.Sprintf(rules, translations[kind]), "netns", "exec", nat, "nft", "-f", "-")
	if kind == FullCone {
		l.run(fullCone, "netns", "exec", nat, "nft", "-f", "-")
	}
	return home
}

// Housemate returns another namespace behind the router of the newest home.
func (l *Lab) Housemate() string {
	mate := l.namespace(fmt.Sprint("mate", l.homes))
	l.cable(l.prefix+fmt.Sprint("nat", l.homes), "lan2", "10.0.1.1", mate, "eth0", "10.0.1.2")
	return mate
}

// AddIPv6 gives the newest home a public IPv6 address, behind its router's firewall.
func (l *Lab) AddIPv6() {
	n := l.homes
	nat, home := l.prefix+fmt.Sprint("nat", n), l.prefix+fmt.Sprint("home", n)
	wan, lan := fmt.Sprintf("2001:2:0:%d::", n), fmt.Sprintf("2001:2:0:1%02d::", n)
	for _, namespace := range []string{l.Internet, nat} {
		l.run("", "netns", "exec", namespace, "sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
	}
	l.ip(l.Internet, "addr replace "+ServerIPv6+"/128 dev lo")
	l.ip(l.Internet, fmt.Sprintf("addr add %s1/64 dev to%d nodad", wan, n))
	l.ip(nat, "addr add "+wan+"2/64 dev wan nodad")
	l.ip(nat, "addr add "+lan+"1/64 dev lan nodad")
	l.ip(home, "addr add "+lan+"2/64 dev eth0 nodad")
	l.ip(l.Internet, "route add "+lan+"/64 via "+wan+"2")
	l.ip(nat, "route add default via "+wan+"1")
	l.ip(home, "route add default via "+lan+"1")
}

// Forward says whether the homes reach each other. They always reach the server.
func (l *Lab) Forward(on bool) {
	l.forward(l.Internet, map[bool]int{true: 1}[on])
}

func (l *Lab) forward(namespace string, on int) {
	l.run("", "netns", "exec", namespace, "sh", "-c", fmt.Sprintf("echo %d > /proc/sys/net/ipv4/ip_forward", on))
}

func (l *Lab) run(stdin string, args ...string) {
	cmd := exec.CommandContext(l.ctx, "ip", args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(l.t, err, "ip %v: %s", args, out)
}

func (l *Lab) ip(namespace, command string) {
	l.run("", append([]string{"-n", namespace}, strings.Fields(command)...)...)
}

func (l *Lab) namespace(name string) string {
	name = l.prefix + name
	if out, err := exec.CommandContext(l.ctx, "ip", "netns", "add", name).CombinedOutput(); err != nil {
		Lacks(l.t, fmt.Sprintf("the right to make network namespaces: %s", out))
	}
	l.t.Cleanup(func() { assert.NoError(l.t, exec.Command("ip", "netns", "delete", name).Run()) })
	l.ip(name, "link set lo up")
	return name
}

// cable joins two namespaces, and makes the upper one the lower one's gateway.
func (l *Lab) cable(upper, upperDev, upperIP, lower, lowerDev, lowerIP string) {
	l.ip(upper, "link add "+upperDev+" mtu 1280 type veth peer name "+lowerDev+" mtu 1280 netns "+lower)
	l.ip(upper, "addr add "+upperIP+"/24 dev "+upperDev)
	l.ip(lower, "addr add "+lowerIP+"/24 dev "+lowerDev)
	l.ip(upper, "link set "+upperDev+" up")
	l.ip(lower, "link set "+lowerDev+" up")
	l.ip(lower, "route add default via "+upperIP)
}
