package main

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/rollback/rollback/socket/sockettest"
)

func TestTransportKeepsTheContract(t *testing.T) {
	service := lobby{}
	require.NoError(t, sockettest.Check(sockettest.Pair{
		A: service.join("host"), AddrA: "host",
		B: service.join("guest"), AddrB: "guest",
	}))
}

func TestRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		require.NoError(t, run(&out))
		require.Equal(t, "after 120 frames the rope is at 60 for the host and 60 for the guest\n", out.String())
	})
}
