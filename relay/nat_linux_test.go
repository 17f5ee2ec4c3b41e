package relay_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback"
	"github.com/rollback/rollback/relay"
	"github.com/rollback/rollback/relay/server"
	"github.com/rollback/rollback/socket"
)

// The namespaces have no link to the machine's own network:
//
//	home1 10.0.0.2 - nat1 198.18.1.2 - internet 198.18.0.1 - nat2 198.18.2.2 - home2 10.0.0.2
const (
	natRelay  = "198.18.0.1:7777"
	natPort   = 20000 // the players' own, and below the NATs' range
	natFrames = 120
	roleEnv   = "RELAY_TEST_ROLE"
)

const natRules = `
table ip nat {
	chain out { type nat hook postrouting priority srcnat; oifname "wan" meta l4proto udp masquerade to :30000-60000 fully-random; }
}
table ip filter {
	chain through { type filter hook forward priority filter; iifname "wan" ct state != established drop; }
}`

func TestAMatchBetweenTwoPortRandomisingNATs(t *testing.T) {
	lab := newLab(t)
	internet := lab.namespace("internet")
	lab.ip(internet, "addr add 198.18.0.1/32 dev lo")
	var homes []string
	for i := 1; i <= 2; i++ {
		nat, home := lab.namespace(fmt.Sprint("nat", i)), lab.namespace(fmt.Sprint("home", i))
		lab.cable(internet, fmt.Sprint("to", i), fmt.Sprintf("198.18.%d.1", i), nat, "wan", fmt.Sprintf("198.18.%d.2", i))
		lab.cable(nat, "lan", "10.0.0.1", home, "eth0", "10.0.0.2")
		lab.run("", "netns", "exec", nat, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward")
		lab.run(natRules, "netns", "exec", nat, "nft", "-f", "-")
		homes = append(homes, home)
	}

	relayed := lab.process(internet, "relay")
	relayed.expect("listening")
	host := lab.process(homes[0], "host")
	guest := lab.process(homes[1], "join "+host.expect("room"))
	for _, public := range []string{"198.18.1.2", "198.18.2.2"} {
		assert.Regexp(t, "^"+public+`:[3-6]\d{4}$`, relayed.expect("client"), "the NAT must have changed address and port")
	}
	assert.Equal(t, host.expect("verified"), guest.expect("verified"))
}

// lab makes network namespaces, and removes them when the test ends.
type lab struct {
	*testing.T
	ctx    context.Context
	prefix string
}

func newLab(t *testing.T) *lab {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	l := &lab{T: t, ctx: ctx, prefix: "rollback-" + rand.Text()[:10] + "-"}
	if os.Geteuid() != 0 {
		l.lacks("root")
	}
	for _, tool := range []string{"ip", "nft"} {
		if _, err := exec.LookPath(tool); err != nil {
			l.lacks(tool + ", from the packages iproute2 and nftables")
		}
	}
	return l
}

func (l *lab) lacks(what string) {
	if os.Getenv("CI") != "" {
		l.Fatal("this test needs ", what)
	}
	l.Skip("this test needs ", what)
}

func (l *lab) run(stdin string, args ...string) {
	cmd := exec.CommandContext(l.ctx, "ip", args...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	require.NoError(l, err, "ip %v: %s", args, out)
}

func (l *lab) ip(namespace, command string) {
	l.run("", append([]string{"-n", namespace}, strings.Fields(command)...)...)
}

func (l *lab) namespace(name string) string {
	name = l.prefix + name
	if out, err := exec.CommandContext(l.ctx, "ip", "netns", "add", name).CombinedOutput(); err != nil {
		l.lacks(fmt.Sprintf("the right to make network namespaces: %s", out))
	}
	l.Cleanup(func() { assert.NoError(l, exec.Command("ip", "netns", "delete", name).Run()) })
	l.ip(name, "link set lo up")
	return name
}

// cable joins two namespaces, and makes the upper one the lower one's gateway.
func (l *lab) cable(upper, upperDev, upperIP, lower, lowerDev, lowerIP string) {
	l.ip(upper, "link add "+upperDev+" mtu 1280 type veth peer name "+lowerDev+" mtu 1280 netns "+lower)
	l.ip(upper, "addr add "+upperIP+"/24 dev "+upperDev)
	l.ip(lower, "addr add "+lowerIP+"/24 dev "+lowerDev)
	l.ip(upper, "link set "+upperDev+" up")
	l.ip(lower, "link set "+lowerDev+" up")
	l.ip(lower, "route add default via "+upperIP)
}

// process is this test binary, playing a role in a namespace.
type process struct {
	*testing.T
	lines *bufio.Scanner
}

func (l *lab) process(namespace, role string) process {
	self, err := os.Executable()
	require.NoError(l, err)
	cmd := exec.CommandContext(l.ctx, "ip", "netns", "exec", namespace, self)
	cmd.Env = append(os.Environ(), roleEnv+"="+role)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(l, err)
	_, err = cmd.StdinPipe() // whose end tells the process that the test has died
	require.NoError(l, err)
	require.NoError(l, cmd.Start())
	l.Cleanup(func() {
		_, _ = cmd.Process.Kill(), cmd.Wait() // it may have ended already
		assert.Empty(l, stderr.String(), role)
	})
	return process{l.T, bufio.NewScanner(stdout)}
}

// expect returns the rest of the next line, which must begin with word.
func (p process) expect(word string) string {
	require.True(p, p.lines.Scan(), "the process ended before it said %q", word)
	first, rest, _ := strings.Cut(p.lines.Text(), " ")
	require.Equal(p, word, first)
	return rest
}

func TestMain(m *testing.M) {
	role, code, _ := strings.Cut(os.Getenv(roleEnv), " ")
	if role == "" {
		os.Exit(m.Run())
	}
	go func() {
		play := func() error { return natPlayer(code) }
		if role == "relay" {
			play = natServer
		}
		if err := play(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
	}()
	_, _ = io.Copy(io.Discard, os.Stdin)
}

func natServer() error {
	_, err := server.Listen(natRelay, server.Config{Admit: func(_ context.Context, r server.Request) error {
		fmt.Println("client", r.Addr)
		return nil
	}})
	fmt.Println("listening")
	return err
}

// natPlayer plays on after its result, for the sake of the other's.
func natPlayer(code string) error {
	sock, err := socket.ListenUDP(fmt.Sprint("10.0.0.2:", natPort))
	if err != nil {
		return err
	}
	cfg := relay.Config{Address: natRelay, Socket: sock}
	open := func() (*relay.Client, error) { return relay.Join(cfg, code) }
	if code == "" {
		open = func() (*relay.Client, error) { return relay.Create(cfg, relay.Settings{Players: 2}) }
	}
	client, err := open()
	if err != nil {
		return err
	}
	if room, err := client.WaitRoom(context.Background()); err == nil && code == "" {
		fmt.Println("room", room.Code)
	}
	client.SetReady(true)
	if _, err = client.WaitStart(context.Background()); err != nil {
		return err
	}
	g, err := startGame(client)
	for told, ticks := false, time.Tick(tick/4); err == nil; <-ticks {
		if err = g.tick(); !told && g.Session.(*rollback.P2PSession[uint8, tally]).LastVerifiedFrame() > natFrames {
			fmt.Println("verified", g.sums[natFrames])
			told = true
		}
	}
	return err
}
