package gitea

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "code.gitea.io/sdk/gitea"

	"baton.dev/baton/internal/forge"
)

func (a *api) CanWrite(ctx context.Context, repository, login string) (bool, error) {
	r := a.open(ctx, repository)
	access, err := answer(r.CollaboratorPermission(r.owner, r.name, login))
	switch {
	case errors.Is(err, forge.ErrNotFound):
		return false, nil
	case statusOf(err) == http.StatusForbidden:
		return false, fmt.Errorf("only an administrator of %s may ask who can write to it: %w", repository, err)
	case err != nil:
		return false, err
	case writes(access.Permission):
		return true, nil
	}
	return r.writesThroughTeam(login)
}

func writes(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

// writesThroughTeam is for a team whose rights are set one by one, which a user's permission leaves out.
func (r repo) writesThroughTeam(login string) (bool, error) {
	teams, err := answer(r.GetRepoTeams(r.owner, r.name))
	if statusOf(err) == http.StatusMethodNotAllowed {
		return false, nil // The owner is a person.
	} else if err != nil {
		return false, err
	}
	var hidden error
	for _, team := range teams {
		if writes(team.Permission) || !writes(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)])) {
			continue
		}
		_, err := answer(r.GetTeamMember(team.ID, login))
		if errors.Is(err, forge.ErrNotFound) {
			// That is also the answer to an account outside the organization.
			_, err = answer(r.GetTeam(team.ID))
		} else if err == nil {
			return true, nil
		}
		if status := statusOf(err); status == http.StatusForbidden || status == http.StatusNotFound {
			hidden = fmt.Errorf("to see whether %s is in the team %s, Baton's account must be in it, with the scope read:organization: %w", login, team.Name, err)
		} else if err != nil {
			return false, err
		}
	}
	if hidden == nil {
		return false, nil
	}
	// All who may write can be assigned, and so can some who may not.
	assignees, err := answer(r.GetAssignees(r.owner, r.name))
	if err == nil && slices.ContainsFunc(assignees, func(user *sdk.User) bool { return strings.EqualFold(user.UserName, login) }) {
		return false, hidden
	}
	return false, err
}
